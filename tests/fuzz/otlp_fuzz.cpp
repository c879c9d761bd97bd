// An input is both protobuf and JSON. A request that fails stores nothing, and one that succeeds
// accounts for each of its points. JSON is broken only where another parser finds it so, and its
// spelling does not matter.

#include <nlohmann/json.hpp>
#include <protozero/pbf_reader.hpp>

#include "server/protocol/otlp/otlp.h"
#include "server/protocol/text.h"
#include "tests/fuzz/fuzz.h"
#include "tests/server/protocol/recording_database.h"

namespace varve::fuzz {
namespace {

using namespace server;
using namespace server::test;
using Json = nlohmann::ordered_json;
using protozero::pbf_reader;

// Of a field that repeats, the last counts.
size_t CountPoints(pbf_reader metric, uint32_t kind) {
  pbf_reader data;
  while (metric.next(kind, protozero::pbf_wire_type::length_delimited)) data = metric.get_message();
  size_t points = 0;
  for (; data.next(1); data.skip()) ++points;
  return points;
}

// Requires: `message` is sound.
size_t CountPoints(std::string_view message) {
  size_t points = 0;
  for (pbf_reader request(message.data(), message.size()); request.next(1);) {
    for (pbf_reader resource = request.get_message(); resource.next(2);) {
      for (pbf_reader scope = resource.get_message(); scope.next(2);) {
        const pbf_reader metric = scope.get_message();
        for (const uint32_t kind : {5, 7, 9, 10, 11}) points += CountPoints(metric, kind);
      }
    }
  }
  return points;
}

void TestMessage(std::string_view message) {
  RecordingDatabase database;
  engine::WriteBatch batch;
  const Unpadded body(message);
  const Result<IngestReport> report = otlp::Write(body.view(), {}, batch, database);
  if (!report.ok()) {
    REQUIRE(report.status().code() == StatusCode::kInvalid);
    REQUIRE((database.points.empty() && database.Metadata().empty()));
    return;
  }
  REQUIRE(report->refused <= CountPoints(message));
  REQUIRE(report->stored + report->refused == CountPoints(message));
  REQUIRE(report->stored <= database.points.size());
  REQUIRE((report->refused == 0 || !report->refusals.empty()));
  for (const Point& point : database.points) {
    REQUIRE((report->stored > 0 || point.measurement == "target_info"));
    REQUIRE(point.time > 0);
  }
  for (const Refusal& refusal : report->refusals) {
    REQUIRE(Json::accept(otlp::SuccessBody(1, refusal.cause + refusal.text, /*as_json=*/true)));
  }
  for (const engine::MetricMetadata& metadata : database.Metadata()) {
    REQUIRE((IsUtf8(metadata.name) && IsUtf8(metadata.help) && IsUtf8(metadata.unit)));
  }
}

// The other parser also refuses bad UTF-8, half a surrogate pair and numbers past a float64.
bool IsSoundSyntax(std::string_view text) {
  try {
    return !Json::parse(text).is_discarded();
  } catch (const Json::exception& error) {
    return Mentions(error.what(), "UTF-8") || Mentions(error.what(), "surrogate") ||
           Mentions(error.what(), "overflow");
  }
}

void TestJson(std::string_view text) {
  const Unpadded body(text);
  const Result<Bytes> message = otlp::FromJson(body.view());
  if (message.ok()) {
    REQUIRE(IsSoundSyntax(text));
    REQUIRE(message->size() <= otlp::kJsonGrowth * text.size());
    TestMessage(message->view());
    return;
  }
  REQUIRE(message.status().code() == StatusCode::kInvalid);
  // The other parser stops at a NUL, and has no limit on depth.
  const size_t brackets = std::ranges::count(text, '[') + std::ranges::count(text, '{');
  if (brackets < 200 && !text.contains('\0') && Json::accept(text)) {
    REQUIRE(Mentions(message.status().message(), "must be"));
  }
}

// Whatever text is put in a string comes back, with and without escapes for what is not ASCII.
void TestString(std::string_view text) {
  if (!IsUtf8(text)) return;
  Json request;
  request["resourceMetrics"][0]["scopeMetrics"][0]["metrics"][0]["name"] = text;
  for (const bool only_ascii : {false, true}) {
    const Result<Bytes> message = otlp::FromJson(request.dump(1, '\t', only_ascii));
    REQUIRE(message.ok());
    REQUIRE(message->view().ends_with(text));
  }
}

constexpr std::string_view kSeed = R"({"resourceMetrics": [{
"resource": {"attributes": [{"key": "service.name", "value": {"stringValue": "\u00e9\ud83d\ude00"}},
  {"key": "a", "value": {"kvlistValue": {"values": [{"key": "b", "value": {"arrayValue": {"values":
    [{"intValue": "-1"}, {"boolValue": true}, {"doubleValue": 1.5e-3}, {"bytesValue": "AA=="}]}}}]}}}]},
"scope_metrics": [{"scope": {"name": "s", "other": [null, false]}, "metrics": [
  {"name": "a.b", "unit": "By/s", "description": "A\n.", "gauge": {"dataPoints": [
    {"timeUnixNano": "1", "asDouble": "NaN", "attributes": [{"key": "1", "value": {"intValue": 2}}]}]}},
  {"name": "c", "sum": {"aggregationTemporality": 2, "isMonotonic": true, "dataPoints": [
    {"timeUnixNano": 2e9, "asInt": "3", "exemplars": [{}]}, {"timeUnixNano": 3, "flags": 1}]}},
  {"name": "d", "histogram": {"aggregationTemporality": 1, "dataPoints": [{"timeUnixNano": 4,
    "count": 3, "sum": 1, "bucketCounts": [1, 0, "2"], "explicitBounds": [0.5, 2]}]}},
  {"name": "e", "exponentialHistogram": {"aggregationTemporality": 2, "dataPoints": [
    {"timeUnixNano": 5, "count": 7, "scale": 10, "zeroCount": 1, "zeroThreshold": 0.1,
     "positive": {"offset": -3, "bucketCounts": [1, 0, 2]}, "negative": {"bucketCounts": [3]}}]}},
  {"name": "f", "summary": {"dataPoints": [{"timeUnixNano": 6, "count": 1,
    "quantileValues": [{"quantile": 0.5, "value": 2}]}]}}]}]}]})";

}  // namespace

std::vector<std::string> Seeds() {
  const Result<Bytes> message = otlp::FromJson(kSeed);
  REQUIRE(message.ok());
  return {std::string(kSeed), std::string(message->view()), "\u00e9\u20ac\U0001f600\"\\\b\f\n\r\t"};
}

void TestOne(std::string_view input) {
  TestMessage(input);
  TestJson(input);
  TestString(input.substr(0, 64));
}

}  // namespace varve::fuzz
