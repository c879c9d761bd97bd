#include "server/protocol/remote_write.h"

#include <limits>

#include "server/protocol/text.h"
#include "tests/server/protocol/mutation.h"
#include "tests/server/protocol/recording_database.h"
#include "tests/server/protocol/write_request.h"

namespace varve::server::test {
namespace {

using namespace std::string_literals;
using Points = std::vector<Point>;

Point Sample(std::string name, Tags tags, double value, int64_t time_ms) {
  return {std::move(name), std::move(tags), {{"", Float(value)}}, time_ms * kNanosPerMilli};
}

std::string GoodSeries() { return SeriesField({{"__name__", "up"}}, SampleField(1, 1)); }

struct Receiver {
  Result<RemoteWriteReport> Send(std::string_view message, std::string_view name = {}) {
    return WriteRemote(Unpadded(message).view(), {.database = name}, batch, database);
  }

  RecordingDatabase database;
  engine::WriteBatch batch;
};

TEST_CASE_FIXTURE(Receiver, "a request's bytes give its samples") {
  const std::string request =
      "\x0a\x26"
      "\x0a\x0e\x0a\x08__name__\x12\x02up"
      "\x0a\x06\x0a\x01j\x12\x01x"
      "\x12\x0c\x09\0\0\0\0\0\0\xf8\x3f\x10\xe8\x07"s;
  CHECK(Send(request)->stored == 1);
  CHECK(database.points == Points{Sample("up", {{"j", "x"}}, 1.5, 1000)});
  CHECK(Send("")->stored == 0);
}

TEST_CASE_FIXTURE(Receiver, "samples keep their bits and their order") {
  Points expected;
  std::string samples;
  int64_t time_ms = 2;
  for (const double value : {-0.0, 1e300, 0.0, std::numeric_limits<double>::infinity(),
                             std::bit_cast<double>(engine::kStaleMarker),
                             std::bit_cast<double>(engine::kStaleMarker - 1)}) {
    samples += SampleField(value, time_ms);
    expected.push_back(Sample("m", {}, value, time_ms--));
  }
  CHECK(Send(SeriesField({{"__name__", "m"}}, samples))->stored == expected.size());
  CHECK(database.points == expected);
}

TEST_CASE_FIXTURE(Receiver, "a series is one key wherever its samples and unknown fields stand") {
  const std::string long_value(300, 'v');
  const std::string name = LabelField("__name__", "m");
  const std::string tag = LabelField("a", long_value);
  const std::string unknown = Nested(9, "later");
  const std::vector<std::string> orders = {
      name + tag + SampleField(1, 0), SampleField(1, 1) + name + tag,
      name + SampleField(1, 2) + unknown + tag, unknown + name + tag + SampleField(1, 3)};
  Points expected;
  for (const std::string& series : orders) {
    REQUIRE(Send(unknown + Nested(1, series)).ok());
    expected.push_back(Sample("m", {{"a", long_value}}, 1, static_cast<int64_t>(expected.size())));
  }
  CHECK(database.points == expected);
  CHECK(database.keys_decoded == 1);
}

TEST_CASE_FIXTURE(Receiver, "labels may hold any UTF-8, and the database joins them") {
  REQUIRE(Send(SeriesField({{"db", "a\nb"}, {"__name__", "é.x"}}, SampleField(1, 1)), "d").ok());
  CHECK(database.points == Points{Sample("é.x", {{"db", "d"}, {"exported_db", "a\nb"}}, 1, 1)});
}

TEST_CASE_FIXTURE(Receiver, "a label with an empty value is no label") {
  REQUIRE(Send(SeriesField({{"b", "2"}, {"c", ""}, {"__name__", "m"}}, SampleField(1, 1))).ok());
  CHECK(database.points == Points{Sample("m", {{"b", "2"}}, 1, 1)});
}

TEST_CASE("a bad series is refused by number, and the others are stored") {
  const std::string two = SampleField(1, 1) + SampleField(2, 2);
  LabelList too_many = {{"__name__", "m"}};
  for (size_t i = 0; i <= kMaxLabels; ++i) too_many.emplace_back(std::to_string(i), "v");
  const std::vector<std::pair<std::string, const char*>> cases = {
      {SeriesField({}, two), "no __name__"},
      {SeriesField({{"__name__", ""}, {"a", "1"}}, two), "no __name__"},
      {SeriesField({{"__name__", "m"}, {"__name__", "n"}}, two), "__name__ is repeated"},
      {SeriesField({{"__name__", "m"}, {"", "1"}}, two), "label name is empty"},
      {SeriesField({{"__name__", "m"}, {"a", "\xff"}}, two), "not valid UTF-8"},
      {SeriesField(too_many, two), "limit of 1000"},
      {SeriesField({{"__name__", "m"}}, Repeated(SampleField(1, INT64_MAX), 2)), "milliseconds"},
      {SeriesField({{"__name__", "m"}}, Repeated(Nested(4, Varint(1, 1)), 2)), "its count is 1"},
      {SeriesField({{"__name__", "m"}}, Repeated(Nested(4, Varint(12, 0)), 2)), "spans"},
      {SeriesField({{"__name__", "m"}},
                   Repeated(Nested(4, HistogramFields() + Nested(11, Varint(2, 1))), 2)),
       "spans"},
      {SeriesField({{"__name__", "m"}}, Repeated(Nested(4, HistogramFields() + Double(13, 1)), 2)),
       "spans"},
      {SeriesField({{"__name__", "m"}},
                   Repeated(Nested(4, HistogramFields() + Nested(11, Varint(1, 1) + Varint(2, 1)) +
                                          Varint(12, 5)),
                            2)),
       "out of order"},
      {SeriesField({}, Repeated(Nested(4, HistogramFields()), 2)), "no __name__"}};
  for (const auto& bad : cases) {
    CAPTURE(bad.second);
    Receiver receiver;
    const Result<RemoteWriteReport> report = receiver.Send(GoodSeries() + bad.first + GoodSeries());
    REQUIRE(report.ok());
    CHECK(receiver.database.points == Points(2, Sample("up", {}, 1, 1)));
    CHECK(report->stored == 2);
    CHECK(report->histograms_stored == 0);
    CHECK(report->refused == 2);
    REQUIRE(report->refusals.size() == 1);
    CHECK(report->refusals[0].number == 2);
    CHECK(Mentions(report->refusals[0].cause, bad.second));
    CHECK(IsUtf8(report->refusals[0].text));
  }
}

TEST_CASE_FIXTURE(Receiver, "both versions give one histogram, with its numbers packed or not") {
  const std::string unpacked = Varint(12, 4) + Varint(15, 1) + Varint(17, 7) + Varint(12, 2) +
                               Nested(11, Varint(2, 1) + Varint(1, 2)) + Nested(11, Varint(2, 1)) +
                               Double(3, 9) + Varint(1, 5);
  CHECK(Send(SeriesField({{"__name__", "m"}}, Nested(4, HistogramFields())))->stored == 1);
  const std::string symbols_last = Nested(5, Varint(1, 1) + Nested(3, unpacked) + Varint(1, 2)) +
                                   Nested(4, "") + Nested(4, "__name__") + Nested(4, "m");
  CHECK(WriteRemote(symbols_last, {.is_version_2 = true}, batch, database)->histograms_stored == 1);
  REQUIRE(database.points.size() == 2);
  CHECK(database.points[0] == database.points[1]);
  CHECK(database.keys_decoded == 1);
  CHECK(JsonOf(std::get<PackedHistogram>(database.points[0].fields.at(""))) ==
        R"({"schema":0,"counts":"int","hint":"unknown","sum":9,"count":"5","zero_count":"0",)"
        R"("zero_threshold":0,"positive":[[1,"2","3"]]})");
}

TEST_CASE_FIXTURE(Receiver, "exemplars are counted and are no fault") {
  const Result<RemoteWriteReport> report = Send(SeriesField({{"__name__", "m"}}, Nested(3, "")));
  CHECK(report->exemplars_skipped == 1);
  CHECK(report->stored + report->refused == 0);
}

TEST_CASE_FIXTURE(Receiver, "metadata may come alone") {
  REQUIRE(Send(Nested(3, "\x08\x01" + Nested(2, "a") + Nested(4, "Help.") + Nested(5, "bytes")) +
               Nested(3, "\x08\x63" + Nested(2, "b") + Nested(4, "\xff")) + Nested(3, ""))
              .ok());
  CHECK(database.Metadata() ==
        std::vector<engine::MetricMetadata>{{"a", "counter", "Help.", "bytes"},
                                            {"b", "unknown", "\\xff", ""}});
}

TEST_CASE_FIXTURE(Receiver, "broken protobuf stores nothing") {
  const std::string good = GoodSeries() + Nested(3, Nested(2, "up"));
  const std::string broken_label = Nested(1, "\x0a\x7f");
  std::vector<std::string> tails = {Nested(1, broken_label + SampleField(1, 1)),
                                    Nested(1, broken_label),
                                    Nested(1, Nested(2, "\x09\x01")),
                                    Nested(1, Nested(2, "\x08\x01")),
                                    Nested(3, "\x12\x05"),
                                    "\x08\x01",
                                    "\x0a\xff\xff\xff\xff\x0f",
                                    "\x0b",
                                    "m f=1 1\n",
                                    "\0\0"s};
  for (size_t size = 1; size < GoodSeries().size(); ++size) {
    tails.push_back(GoodSeries().substr(0, size));
  }
  for (const std::string& tail : tails) {
    INFO(Quoted(tail));
    CHECK(Send(good + tail).status().code() == StatusCode::kInvalid);
  }
  CHECK(Mentions(Send(Nested(4, "") + Nested(5, "")).status().message(), "2.0"));
  CHECK(database.points.empty());
  CHECK(database.Metadata().empty());
}

TEST_CASE_FIXTURE(Receiver, "the database's failure is the request's") {
  database.failure = Status(StatusCode::kUnavailable, "the disk is full");
  CHECK(Send(GoodSeries()).status().code() == StatusCode::kUnavailable);
  CHECK(Send(Nested(3, Nested(2, "up"))).status().code() == StatusCode::kUnavailable);
}

TEST_CASE("a damaged request stores what it reports, whether or not its keys are known") {
  const std::string request =
      GoodSeries() + Nested(3, Nested(2, "up")) +
      SeriesField(
          {{"__name__", "m"}, {"a", "1"}, {"b", std::string(130, 'x')}},
          SampleField(1, 1) + Nested(3, "") + SampleField(2, -2) + Nested(4, HistogramFields()));
  Receiver seasoned;
  size_t failures = 0;
  for (uint64_t seed = 0; seed < 3'000; ++seed) {
    CAPTURE(seed);
    Dice dice(seed);
    std::string damaged = request;
    Mutate(damaged, "\x01\x02\x08\x09\x0a\x10\x12\x1a\x7f\x80\xff", dice);
    Receiver fresh;
    const Result<RemoteWriteReport> report = fresh.Send(damaged);
    REQUIRE(fresh.database.points.size() == (report.ok() ? report->stored : 0));
    seasoned.database.points.clear();
    REQUIRE(seasoned.Send(damaged).ok() == report.ok());
    REQUIRE(seasoned.database.points == fresh.database.points);
    failures += report.ok() ? 0 : 1;
  }
  CHECK(failures > 1'000);
  CHECK(failures < 2'900);
}

}  // namespace
}  // namespace varve::server::test
