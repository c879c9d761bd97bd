// The parser gives the points and bad lines that the reference does, and a dry run agrees with it.

#include <algorithm>

#include "server/protocol/text.h"
#include "tests/fuzz/fuzz.h"
#include "tests/server/protocol/reference_parser.h"

namespace varve::fuzz {
namespace {

using namespace server;
using namespace server::test;

constexpr Timestamp kNow = 1'700'000'000'123'456'789;

void CompareWithReference(std::string_view body) {
  // Such a tag is renamed, which is no part of the grammar.
  if (Mentions(body, "__name__")) return;
  const ReferenceResult expected = ParsePlainly(body, kNow);
  Written written = WriteLines(body, {.now = kNow});
  for (const Refusal& refusal : written.report.refusals) {
    REQUIRE((!refusal.cause.empty() && IsUtf8(refusal.cause) && IsUtf8(refusal.text)));
  }
  const std::vector<uint32_t> refused = written.refused_numbers();
  const size_t listed =
      std::min(expected.bad_lines.size(), engine::WriteOutcome::kMaxRefusalsListed);
  REQUIRE(refused.size() >= listed);
  REQUIRE(std::equal(refused.begin(), refused.begin() + listed, expected.bad_lines.begin()));
  if (expected.complete) {
    REQUIRE(written.report.refused == expected.bad_lines.size());
  } else {
    written.points.resize(expected.points.size());
  }
  REQUIRE(written.points == expected.points);
}

}  // namespace

std::vector<std::string> Seeds() {
  return {
      "cpu,host=a idle=1.5,n=2i 1700000000000000000\ncpu,host=b idle=-3e7,n=4i 1700000000000000001",
      "m f=18446744073709551615u,g=-9223372036854775808i,b=true,c=F,d=.5 -1\r\nm f=1\r\n",
      "# a comment\n\n  a\\ b,c\\,d=e\\=f g\\ h=\"x \\\"y\\\" \\\\ z\nw\" 5\n",
      "\xEF\xBB\xBFé,db=x,__name__=y value=1.7976931348623157e308 9223372036854775807",
      "m f=1 1\nm f=2,g 2\nm,t=1,t=2 f=3 3\nm s=\"cut off 4\nm f=5 5"};
}

void TestOne(std::string_view input) {
  constexpr size_t kPrecisions = static_cast<size_t>(Precision::kAuto) + 1;
  const LineProtocolOptions options{static_cast<Precision>(input.size() % kPrecisions), kNow, "d"};
  engine::WriteBatch batch;
  const Result<IngestReport> dry_run = CheckLineProtocol(input, options, batch);
  if (!dry_run.ok()) {
    REQUIRE(dry_run.status().code() == StatusCode::kInvalid);
    return;
  }
  const IngestReport report = WriteLines(input, options).report;
  REQUIRE(report.stored == dry_run->stored);
  REQUIRE(report.refused == dry_run->refused);
  CompareWithReference(input);
}

}  // namespace varve::fuzz
