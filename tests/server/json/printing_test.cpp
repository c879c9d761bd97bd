#include <doctest/doctest.h>

#include <bit>
#include <cmath>
#include <deque>
#include <nlohmann/json.hpp>
#include <numeric>
#include <random>

#include "server/json/number.h"
#include "server/json/result_list.h"
#include "server/json/text.h"

namespace varve::server::json {
namespace {

using query::Answer;
using query::ValueType;

std::string Print(const Answer& answer, size_t index = 0) {
  Bytes out;
  ResultList(answer).Append(index, out);
  return std::string(out.view());
}

TEST_CASE("labels read back alike, whatever they hold") {
  const std::vector<std::string> pieces = {"\"", "\\", "\n", {'\0'}, "\x7f", "é", "😀", "\":\""};
  std::mt19937 random(1);
  for (int round = 0; round < 500; ++round) {
    std::map<std::string, std::string> expected;
    const auto text = [&] {
      std::string made(random() % (round % 7 == 0 ? 600 : 20), ' ');
      for (char& letter : made) letter = static_cast<char>('a' + random() % 26);
      if (random() % 8 == 0) made.insert(random() % (made.size() + 1), pieces[random() % 8]);
      return made;
    };
    for (size_t count = random() % 5; count > 0; --count) expected[text()] = text();
    std::vector<engine::Label> labels;
    labels.reserve(expected.size());
    for (const auto& [name, value] : expected) labels.emplace_back(name, value);
    std::vector<uint32_t> ids(labels.size());
    std::iota(ids.begin(), ids.end(), 0);

    Bytes out;
    AppendLabels({.tags = {labels.data(), ids}}, out);
    REQUIRE(nlohmann::json::parse(out.view()) == nlohmann::json(expected));
  }
}

TEST_CASE("text that is not UTF-8 still makes valid JSON") {
  Bytes out;
  AppendString("a\xff", out);
  CHECK(nlohmann::json::parse(out.view()) == "a\uFFFD");
}

TEST_CASE("numbers are spelled as the query layer spells them") {
  const auto check = [](double value) {
    std::vector<char> room(query::kMaxValueChars);
    const std::string quick(room.data(), PrintNumber(value, room.data()));
    REQUIRE(quick == std::string(room.data(), query::PrintValue(value, room.data())));
  };
  for (const double edge : {0., 1e-6, 1e-5, 1e-3, 0.1, 1., 1e15, 0x1p52, 0x1p53, 1e21, HUGE_VAL}) {
    for (const double value : {std::nextafter(edge, 0), edge, std::nextafter(edge, HUGE_VAL)}) {
      check(value);
      check(-value);
    }
  }
  std::mt19937_64 random(3);
  for (int i = 0; i < 20'000; ++i) {
    const auto whole = static_cast<double>(static_cast<int64_t>(random()) >> random() % 64);
    check(whole / std::pow(10, random() % 26));
    check(std::ldexp(whole, -static_cast<int>(random() % 90)));
  }
}

TEST_CASE("a scalar never has an exponent") {
  const Timestamp time = -1;
  for (const auto& [value, text] : std::initializer_list<std::pair<double, const char*>>{
           {1.5, "1.5"},
           {-1.25e-7, "-0.000000125"},
           {1.5e25, "15000000000000000000000000"},
           {NAN, "NaN"},
           {-INFINITY, "-Inf"},
       }) {
    const Answer answer = {ValueType::kScalar, {{.times = {&time, 1}, .values = {&value, 1}}}};
    CHECK(Print(answer) == std::string("-0.001,\"") + text + '"');
  }
}

TEST_CASE("points read back alike, with shared times or their own") {
  std::mt19937_64 random(2);
  std::deque<std::vector<Timestamp>> times;
  std::deque<std::vector<double>> values;
  Answer answer = {ValueType::kMatrix};
  for (int i = 0; i < 6; ++i) {
    if (i % 2 == 0) {
      times.emplace_back(600);
      for (Timestamp& time : times.back())
        time = static_cast<int64_t>(random()) / 5'000'000'000 * 50'000'000;
    }
    for (double& value : values.emplace_back(600)) {
      const double whole = static_cast<double>(static_cast<int64_t>(random()) >> random() % 64);
      const std::array choices = {query::kAbsent, whole, whole / 100, whole / 7,
                                  std::bit_cast<double>(random() >> 2)};
      value = choices[random() % choices.size()];
    }
    answer.series.push_back({.times = times.back(), .values = values.back()});
  }

  for (size_t index = 0; index < answer.series.size(); ++index) {
    const Answer::Series& series = answer.series[index];
    const nlohmann::json points = nlohmann::json::parse(Print(answer, index))["values"];
    size_t printed = 0;
    for (size_t i = 0; i < series.values.size(); ++i) {
      if (query::IsAbsent(series.values[i])) continue;
      const nlohmann::json& point = points.at(printed++);
      REQUIRE(std::llround(point[0].get<double>() * 1000) == series.times[i] / kNanosPerMilli);
      REQUIRE(std::strtod(point[1].get<std::string>().c_str(), nullptr) == series.values[i]);
    }
    CHECK(printed == points.size());
  }
}

}  // namespace
}  // namespace varve::server::json
