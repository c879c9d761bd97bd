// Dashboards ask at any time and with any window, so their steps fall off the edges of buckets.

#include <cmath>

#include "tests/retention/rig.h"

namespace varve::engine::test {
namespace {

constexpr int64_t kInterval = 5 * kSecond;
constexpr Timestamp kStart = kToday - 42 * kHour;
constexpr double kSlope = 3;

// As Grafana picks them, for ranges from an hour to a month.
const std::vector<std::pair<int64_t, int64_t>> kStepsAndWindows = {
    {15 * kSecond, kMinute},     {30 * kSecond, 30 * kSecond}, {kMinute, 75 * kSecond},
    {kMinute, 5 * kMinute},      {2 * kMinute, 135 * kSecond}, {10 * kMinute, 615 * kSecond},
    {30 * kSecond, 5 * kMinute}, {20 * kMinute, 20 * kMinute}, {30 * kMinute, kHour},
    {2 * kHour, 7215 * kSecond}};

// A steady counter and a constant gauge: hours up to a day ago, then minutes, then raw data.
struct ThreeLevels : Rig {
  explicit ThreeLevels(const std::vector<TimeRange>& gaps = {})
      : Rig({{{}, 10 * kHour, {{kMinute, kDay}, {kHour, kForever}}}}) {
    std::vector<Point> points;
    for (Timestamp time = kStart + 2 * kSecond; time <= kToday; time += kInterval) {
      if (std::ranges::any_of(gaps, [&](TimeRange gap) { return gap.Contains(time); })) continue;
      const double count = 1e6 + kSlope * static_cast<double>(time - kStart) / kSecond;
      points.push_back({"m", {{"c", Float(count)}, {"g", Float(5)}}, time});
    }
    database.Write(points);
    twin.database.Write(points);
    Compact();
    REQUIRE(held().Widths() == std::set{kMinute, kHour});
  }

  Rig twin;
};

// Requires a value at every step, and returns how far the worst is from `expected`.
double WorstError(const Graph& graph, const Steps& steps, double expected) {
  REQUIRE(graph.lines.size() == 1);
  const Line& line = graph.lines.begin()->second;
  REQUIRE(std::ssize(line) == (steps.end - steps.start) / steps.step_ns + 1);
  double worst = 0;
  for (const auto& [time, value] : line) {
    if (!(std::abs(value - expected) <= worst)) worst = std::abs(value - expected);
  }
  return worst;
}

TEST_CASE_FIXTURE(ThreeLevels, "steady series show no jump at a seam, whatever the window") {
  for (const auto& step_and_window : kStepsAndWindows) {
    const int64_t window = step_and_window.second;
    const double seconds = static_cast<double>(window) / kSecond;
    for (const int64_t offset : {int64_t{0}, 7300 * kNanosPerMilli}) {
      CAPTURE(seconds);
      CAPTURE(offset);
      const Steps steps{kStart + 4 * kHour + offset, kToday, step_and_window.first};
      const auto error = [&](const char* function, const char* name, double expected) {
        return WorstError(Plot(*database, Call(function, name, window), steps), steps, expected) /
               expected;
      };
      CHECK(error("rate", "m_c", kSlope) < 1e-6);
      CHECK(error("increase", "m_c", kSlope * seconds) < 1e-6);
      CHECK(error("delta", "m_c", kSlope * seconds) < 1e-6);
      CHECK(error("irate", "m_c", kSlope) < 1e-6);
      CHECK(error("deriv", "m_c", kSlope) < 1e-6);
      // A window of raw data holds a whole number of samples, so it too may be off by one.
      const double count = static_cast<double>(window) / kInterval;
      CHECK(error("count_over_time", "m_g", count) <= 1 / count);
      CHECK(error("sum_over_time", "m_g", 5 * count) <= 1 / count);
      for (const char* function : {"", "avg_over_time", "max_over_time", "last_over_time"}) {
        CHECK(error(function, "m_g", 5) < 1e-12);
      }
    }
  }
}

TEST_CASE_FIXTURE(ThreeLevels, "an answer says when it is approximate, and only then") {
  const auto is_noted = [&](const char* expression, Timestamp time) {
    const Graph graph = Plot(*database, expression, {time, time, 0});
    REQUIRE(graph.lines.size() == 1);
    return std::ranges::any_of(
        graph.infos, [](const std::string& info) { return info.contains("approximate"); });
  };
  const Timestamp in_hours = kStart + 5 * kHour;
  const Timestamp in_minutes = kToday - 15 * kHour;
  CHECK(!is_noted("rate(m_c[2h])", in_hours));
  CHECK(!is_noted("rate(m_c[5m])", in_minutes));
  CHECK(!is_noted("m_c", in_hours));
  CHECK(!is_noted("rate(m_c[77s])", kToday - kHour - kSecond));
  CHECK(is_noted("rate(m_c[5m])", in_hours));
  CHECK(is_noted("rate(m_c[5m])", in_minutes + 20 * kSecond));
  CHECK(is_noted("m_c", in_hours + 20 * kMinute));
  CHECK(is_noted("stddev_over_time(m_c[2h])", in_hours));

  // Between a bucket's first and last sample, a selector gives the nearer.
  CHECK(ValueAt(*database, "m_c", in_hours + 20 * kMinute) ==
        ValueAt(*twin.database, "m_c", in_hours + 2 * kSecond));
  CHECK(ValueAt(*database, "m_c", in_hours + 40 * kMinute) ==
        ValueAt(*twin.database, "m_c", in_hours + kHour));
}

TEST_CASE("a gap stays a gap, and around it answers are neither empty nor inflated") {
  const std::vector<std::pair<TimeRange, int64_t>> gaps_and_widths = {
      {{kStart + 4 * kHour + 11 * kMinute, kStart + 12 * kHour + 47 * kMinute}, kHour},
      {{kToday - 20 * kHour + 13 * kSecond, kToday - 16 * kHour + 44 * kSecond}, kMinute}};
  ThreeLevels rig({gaps_and_widths[0].first, gaps_and_widths[1].first});
  for (const auto& [step, window] : kStepsAndWindows) {
    const Steps steps{kStart + 7 * kSecond, kToday, std::max(step, kMinute + kSecond)};
    for (const std::string& function : kExactFunctions) {
      const std::string expression = Call(function, function.empty() ? "m_g" : "m_c", window);
      CAPTURE(expression);
      const Line line = Plot(*rig.database, expression, steps).lines.at("");
      const Line raw = Plot(*rig.twin.database, expression, steps).lines.at("");
      const auto time_of = &Line::value_type::first;
      const auto value_of = &Line::value_type::second;
      CHECK(std::ranges::includes(line, raw, {}, time_of, time_of));
      CHECK(std::ranges::max(line, {}, value_of).second <=
            std::ranges::max(raw, {}, value_of).second * 1.2);
      const int64_t reach = function.empty() ? steps.lookback_ns : window;
      for (const auto& [gap, width] : gaps_and_widths) {
        const auto next = std::ranges::upper_bound(line, gap.first + reach + width, {}, time_of);
        CHECK((next->first - gap.last) / kSecond >= -width / kSecond);
      }
    }
  }
}

}  // namespace
}  // namespace varve::engine::test
