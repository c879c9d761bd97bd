// The first byte picks a content coding, and the rest is both a body in it and a plain message.
// Decoding undoes encoding and keeps to its limit. Each sample of a message is stored as a plain
// reading gives it, or is counted as refused.

#include <protozero/pbf_reader.hpp>

#include "server/protocol/remote_write.h"
#include "server/protocol/text.h"
#include "tests/fuzz/fuzz.h"
#include "tests/server/protocol/compressed.h"
#include "tests/server/protocol/recording_database.h"
#include "tests/server/protocol/write_request.h"

namespace varve::fuzz {
namespace {

using namespace server;
using namespace server::test;
using protozero::pbf_reader;

constexpr size_t kMaxContentBytes = 128 << 10;

struct Expected {
  std::vector<Point> points;
  size_t refused = 0;
};

// False if they do not name a series.
bool ReadLabels(pbf_reader series, Point& row) {
  bool valid = true;
  while (series.next(1)) {
    std::array<std::string, 2> texts;
    for (pbf_reader label = series.get_message(); label.next();) {
      if (const uint32_t field = label.tag(); field <= texts.size()) {
        texts[field - 1] = label.get_string();
      } else {
        label.skip();
      }
    }
    const auto& [name, value] = texts;
    valid &= !name.empty() && IsUtf8(name) && IsUtf8(value) &&
             (value.empty() || row.tags.emplace(name, value).second);
  }
  row.measurement = row.tags["__name__"];
  row.tags.erase("__name__");
  return valid && !row.measurement.empty();
}

// False if its time is out of range.
bool ReadSample(pbf_reader sample, Point& point) {
  double value = 0;
  int64_t time_ms = 0;
  while (sample.next()) {
    if (sample.tag() == 1) {
      value = sample.get_double();
    } else if (sample.tag() == 2) {
      time_ms = sample.get_int64();
    } else {
      sample.skip();
    }
  }
  point.fields.insert_or_assign("", Float(value));
  return !__builtin_mul_overflow(time_ms, kNanosPerMilli, &point.time);
}

// Throws, or asserts, if the message is broken.
Expected ReadPlainly(std::string_view message) {
  Expected expected;
  for (pbf_reader request(message.data(), message.size()); request.next(1);) {
    pbf_reader series = request.get_message();
    Point point;
    const bool valid = ReadLabels(series, point);
    while (series.next()) {
      if (series.tag() != 2) {
        expected.refused += series.tag() == 4 ? 1 : 0;
        series.skip();
      } else if (ReadSample(series.get_message(), point) && valid) {
        expected.points.push_back(point);
      } else {
        ++expected.refused;
      }
    }
  }
  return expected;
}

void TestMessage(std::string_view message) {
  RecordingDatabase database;
  engine::WriteBatch batch;
  const auto report = WriteRemote(Unpadded(message).view(), {}, batch, database);
  if (!report.ok()) {
    REQUIRE(report.status().code() == StatusCode::kInvalid);
    REQUIRE((database.points.empty() && database.Metadata().empty()));
    return;
  }
  const Expected expected = ReadPlainly(message);
  REQUIRE(database.points == expected.points);
  REQUIRE(report->stored == expected.points.size());
  REQUIRE(report->refused == expected.refused);
  for (const Refusal& refusal : report->refusals) {
    REQUIRE((IsUtf8(refusal.cause) && IsUtf8(refusal.text)));
  }
  for (const engine::MetricMetadata& metadata : database.Metadata()) {
    REQUIRE((IsUtf8(metadata.name) && IsUtf8(metadata.help) && IsUtf8(metadata.unit)));
  }
}

}  // namespace

std::vector<std::string> Seeds() {
  const std::string message =
      SeriesField({{"__name__", "up"}, {"job", "a"}}, SampleField(1, 1000) + SampleField(0.5, -7)) +
      SeriesField({{"b", ""}, {"a", std::string(130, 'x')}},
                  SampleField(2, 0) + LabelField("__name__", "m") + Nested(3, "") + Nested(4, "")) +
      Nested(3, "\x08\x01" + Nested(2, "up") + Nested(4, "Alive.") + Nested(5, "seconds"));
  std::vector<std::string> seeds = {'\0' + message};
  for (size_t i = 0; i < kCodings.size(); ++i) {
    seeds.push_back(static_cast<char>(i) + Compressed(kCodings[i], message));
  }
  return seeds;
}

void TestOne(std::string_view input) {
  if (input.size() < 2) return;
  const ContentCoding coding = kCodings[static_cast<uint8_t>(input[0]) % kCodings.size()];
  const std::string_view rest = input.substr(1);
  TestMessage(rest);

  Bytes content;
  const Status decoded = Decompress(coding, rest, kMaxContentBytes, content);
  if (decoded.ok()) {
    REQUIRE(content.size() <= kMaxContentBytes);
    if (content.size() < kMaxNameBytes) TestMessage(content.view());
  } else {
    REQUIRE((decoded.code() == StatusCode::kInvalid || decoded.code() == StatusCode::kLimit));
  }

  const std::string body = Compressed(coding, rest);
  REQUIRE(Decompress(coding, body, rest.size(), content).ok());
  REQUIRE(content.view() == rest);
  REQUIRE(Decompress(coding, body, rest.size() - 1, content).code() == StatusCode::kLimit);
}

}  // namespace varve::fuzz
