// The first byte picks a content coding, and the rest is both a body in it and a plain message.
// Decoding undoes encoding and keeps to its limit. Each sample of a message is stored as a plain
// reading gives it, or is counted as refused, and a histogram that is stored adds up. A message of
// 2.0 stores what its spelling in 1.0 does.

#include <cmath>
#include <protozero/pbf_reader.hpp>

#include "compression/histogram_codec.h"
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
  size_t histograms = 0;  // They are in neither of those.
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
        expected.histograms += series.tag() == 4 ? 1 : 0;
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

// Requires: `message` is sound.
std::string AsVersion1(std::string_view message) {
  std::vector<std::string> symbols;
  for (pbf_reader request(message.data(), message.size()); request.next(4);) {
    symbols.push_back(request.get_string());
  }
  std::string spelled;
  for (pbf_reader request(message.data(), message.size()); request.next(5);) {
    const pbf_reader series = request.get_message();
    std::vector<uint64_t> references;
    for (pbf_reader field = series; field.next(1);) {
      if (field.wire_type() == protozero::pbf_wire_type::varint) {
        references.push_back(field.get_uint64());
      } else {
        std::ranges::copy(field.get_packed_uint64(), std::back_inserter(references));
      }
    }
    const auto is_missing = [&](uint64_t reference) { return reference >= symbols.size(); };
    if (references.size() % 2 != 0 || references.size() > 2 * (kMaxLabels + 1) ||
        std::ranges::any_of(references, is_missing)) {
      continue;
    }
    std::string fields;
    for (size_t i = 0; i < references.size(); i += 2) {
      fields += LabelField(symbols[references[i]], symbols[references[i + 1]]);
    }
    if (fields.size() > kMaxKeyBytes) continue;
    for (pbf_reader field = series; field.next();) {
      if (const uint32_t tag = field.tag(); tag == 2 || tag == 3) {
        fields += Nested(tag == 2 ? 2 : 4, field.get_string());
      } else {
        field.skip();
      }
    }
    spelled += Nested(1, fields);
  }
  return spelled;
}

void RequireConsistent(const PackedHistogram& packed) {
  compression::HistogramUnpacker histogram;
  REQUIRE(histogram.Read(packed.bytes));
  if (histogram.layout().has_floats) return;
  const std::span<const int64_t> figures = histogram.figures();
  int64_t left = figures[compression::kCountFigure];
  for (const int64_t count : figures.subspan(compression::kZeroFigure)) {
    REQUIRE((count >= 0 && count <= left));
    left -= count;
  }
  REQUIRE((left == 0 || std::isnan(std::bit_cast<double>(figures[compression::kSumFigure]))));
}

void RequireAsExpected(const RemoteWriteReport& report, const std::vector<Point>& points,
                       const Expected& expected) {
  size_t floats = 0;
  for (const Point& point : points) {
    const Value& value = point.fields.at("");
    if (floats < expected.points.size() && point == expected.points[floats]) {
      ++floats;
    } else if (value != Value(Float(std::bit_cast<double>(engine::kStaleMarker)))) {
      REQUIRE(std::holds_alternative<PackedHistogram>(value));
      RequireConsistent(std::get<PackedHistogram>(value));
    }
  }
  REQUIRE(floats == expected.points.size());
  REQUIRE(report.stored == points.size());
  REQUIRE(report.histograms_stored == points.size() - floats);
  REQUIRE(report.refused + report.histograms_stored == expected.refused + expected.histograms);
}

void TestMessage(std::string_view message, bool is_version_2) {
  RecordingDatabase database;
  engine::WriteBatch batch;
  const Unpadded body(message);
  const auto report = WriteRemote(body.view(), {.is_version_2 = is_version_2}, batch, database);
  if (!report.ok()) {
    REQUIRE(report.status().code() == StatusCode::kInvalid);
    REQUIRE((database.points.empty() && database.Metadata().empty()));
    return;
  }
  if (is_version_2) {
    RecordingDatabase other;
    const auto its_report = WriteRemote(AsVersion1(message), {}, batch, other);
    REQUIRE(its_report.ok());
    REQUIRE(other.points == database.points);
    REQUIRE(its_report->histograms_stored == report->histograms_stored);
  } else {
    RequireAsExpected(*report, database.points, ReadPlainly(message));
  }
  for (const Refusal& refusal : report->refusals) {
    REQUIRE((IsUtf8(refusal.cause) && IsUtf8(refusal.text)));
  }
  for (const engine::MetricMetadata& metadata : database.Metadata()) {
    REQUIRE((IsUtf8(metadata.name) && IsUtf8(metadata.help) && IsUtf8(metadata.unit)));
  }
}

void TestMessage(std::string_view message) {
  for (const bool is_version_2 : {false, true}) TestMessage(message, is_version_2);
}

}  // namespace

std::vector<std::string> Seeds() {
  const std::string custom = Double(2, 1.5) + Varint(4, 105) + Nested(11, Varint(2, 1)) +
                             Double(13, 1.5) + Double(16, 0.5) + Double(16, 2);
  const std::string fine = HistogramFields() + Varint(4, 20) + Double(5, 0.001) + Varint(6, 0) +
                           Nested(8, Varint(2, 1)) + Varint(9, 0) + Varint(14, 3);
  const std::string version_2 =
      Nested(4, "") + Nested(4, "__name__") + Nested(4, "m_count") + Nested(4, "job") +
      Nested(5, Nested(1, "\x01\x02\x03\x02") + SampleField(1, 1) + Nested(4, "") +
                    Nested(5, Varint(1, 3) + Varint(3, 3) + Varint(4, 2))) +
      Nested(5, Varint(1, 1) + Varint(1, 3) + Nested(3, custom) + Nested(3, fine));
  const std::string message =
      SeriesField({{"__name__", "up"}, {"job", "a"}}, SampleField(1, 1000) + SampleField(0.5, -7)) +
      SeriesField({{"b", ""}, {"a", std::string(130, 'x')}},
                  SampleField(2, 0) + LabelField("__name__", "m") + Nested(3, "") + Nested(4, "")) +
      SeriesField({{"__name__", "h"}}, Nested(4, custom) + Nested(4, fine)) +
      Nested(3, "\x08\x01" + Nested(2, "up") + Nested(4, "Alive.") + Nested(5, "seconds"));
  std::vector<std::string> seeds = {'\0' + message, '\0' + version_2};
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
