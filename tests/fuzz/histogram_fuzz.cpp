// The first byte is a count of histograms, and the rest is at once a block of so many, one packed
// histogram, and one in JSON. What any of those gives comes back from the codec and from JSON.

#include <nlohmann/json.hpp>

#include "compression/histogram_codec.h"
#include "server/protocol/histogram_json.h"
#include "tests/compression/text_pool.h"
#include "tests/fuzz/fuzz.h"
#include "tests/server/protocol/recording_database.h"

namespace varve::fuzz {
namespace {

using namespace compression;
using server::test::JsonOf;
using server::test::Unpadded;
using Histograms = std::vector<std::string>;

constexpr size_t kMaxRoundTripBytes = 64 << 10;

std::string Encoded(const Histograms& histograms, Effort effort) {
  const compression::TextPool pool(histograms);
  Bytes block;
  EncodeHistograms(pool.refs, pool.bytes, effort, block);
  return std::string(block.view());
}

std::optional<Histograms> Decoded(std::string_view block, size_t count, size_t first = 0) {
  std::vector<TextRef> values(count - first);
  Bytes pool;
  if (!DecodeHistograms(Unpadded(block).view(), count, first, values, pool)) return std::nullopt;
  Histograms histograms;
  for (const TextRef& value : values) histograms.emplace_back(value.In(pool.view()));
  return histograms;
}

Result<std::string> FromJson(std::string_view text) {
  Bytes packed;
  const Status status = server::PackHistogramJson(
      nlohmann::json::parse(text, nullptr, /*allow_exceptions=*/false), packed);
  if (status.ok()) return std::string(packed.view());
  REQUIRE((status.code() == StatusCode::kInvalid && packed.empty()));
  return status;
}

void RoundTrip(const Histograms& histograms) {
  size_t bytes = 0;
  for (const std::string& packed : histograms) {
    REQUIRE(HistogramUnpacker().Read(packed));
    bytes += packed.size();
  }
  if (bytes > kMaxRoundTripBytes) return;
  for (const Effort effort : {Effort::kFast, Effort::kBest}) {
    REQUIRE(Decoded(Encoded(histograms, effort), histograms.size()) == histograms);
  }
  // Stored counts need not add up, but imported integers must.
  const std::string json = JsonOf({histograms.back()});
  if (const Result<std::string> packed = FromJson(json); packed.ok()) {
    REQUIRE(JsonOf({*packed}) == json);
  } else {
    REQUIRE(json.contains(R"("counts":"int")"));
    REQUIRE(packed.status().message().contains("inconsistent"));
  }
}

}  // namespace

std::vector<std::string> Seeds() {
  std::vector<std::string> seeds;
  Histograms histograms;
  for (const std::string json :
       {R"({"schema":3,"counts":"int","hint":"reset","sum":1.5,"count":"9","zero_count":1,)"
        R"("zero_threshold":0.001,"positive":[[-2,"1","0"],[5,"3"]],"negative":[[1,"4"]]})",
        R"({"schema":-53,"counts":"float","sum":"0x7ff8000000000001","count":2.5,)"
        R"("bounds":[-1,0.5],"positive":[[1,-0.0,2.5]]})",
        R"({"schema":10,"counts":"int","count":3,"positive":[[3,1,1,1]]})"}) {
    const Result<std::string> packed = FromJson(json);
    REQUIRE(packed.ok());
    histograms.insert(histograms.end(), 3, *packed);
    seeds.push_back('\0' + json);
    seeds.push_back('\0' + *packed);
    for (const Effort effort : {Effort::kFast, Effort::kBest}) {
      seeds.push_back(static_cast<char>(histograms.size() - 1) + Encoded(histograms, effort));
    }
  }
  return seeds;
}

void TestOne(std::string_view input) {
  if (input.empty()) return;
  const size_t count = static_cast<uint8_t>(input[0]) + 1;
  const std::string_view rest = input.substr(1);
  if (const std::optional<Histograms> all = Decoded(rest, count)) {
    const size_t first = rest.size() % count;
    REQUIRE(Decoded(rest, count, first) == Histograms(all->begin() + first, all->end()));
    RoundTrip(*all);
  }
  if (HistogramUnpacker().Read(Unpadded(rest).view())) RoundTrip({std::string(rest)});
  if (const Result<std::string> packed = FromJson(rest); packed.ok()) RoundTrip({*packed, *packed});
}

}  // namespace varve::fuzz
