// InfluxData's cases for line protocol. They are outside data, and are skipped where it is absent.

#include <absl/strings/escaping.h>

#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>

#include "tests/server/protocol/recording_database.h"

namespace varve::server::test {
namespace {

using nlohmann::json;

constexpr const char* kCases = VARVE_SHARED_DIR "/data/line-protocol-cases.jsonl";

std::string BodyOf(const json& test) {
  if (test.contains("text")) return test["text"];
  std::string body;
  REQUIRE(absl::Base64Unescape(test["base64"].get<std::string>(), &body));
  return body;
}

Value ValueOf(const std::string& type, const json& value) {
  if (type == "float") return Float(value.get<double>());
  if (type == "int") return value.get<int64_t>();
  if (type == "uint") return value.get<uint64_t>();
  if (type == "bool") return value.get<bool>();
  return value.get<std::string>();
}

std::vector<Point> PointsOf(const json& test) {
  std::vector<Point> points;
  for (const json& point : test["points"]) {
    points.push_back({.measurement = point["measurement"],
                      .tags = point["tags"].get<Tags>(),
                      .time = point["time"]});
    for (const json& field : point["fields"]) {
      points.back().fields.insert_or_assign(field[0].get<std::string>(),
                                            ValueOf(field[1], field[2]));
    }
  }
  return points;
}

TEST_CASE("every published case gives its points or its refusal" *
          doctest::skip(!std::filesystem::exists(kCases))) {
  std::ifstream file(kCases);
  size_t number = 0;
  for (std::string line; std::getline(file, line);) {
    ++number;
    INFO("case ", number, ": ", line.substr(0, 200));
    const json test = json::parse(line);
    const Written written = WriteLines(
        BodyOf(test),
        {.precision = *ParsePrecision(test["precision"].get<std::string>(), WriteApi::kV2),
         .now = test["now"]});
    if (test.contains("invalid")) {
      CHECK(written.report.refused != 0);
    } else {
      CHECK(written.report.refused == 0);
      CHECK(written.points == PointsOf(test));
    }
  }
  CHECK(number == 240);
}

}  // namespace
}  // namespace varve::server::test
