// Long windows over dense raw data are read through the summaries of blocks. These compare them
// with a plain walk over the samples.

#include <cmath>

#include "tests/retention/rig.h"

namespace varve::engine::test {
namespace {

constexpr int64_t kInterval = 4 * kSecond;
constexpr Timestamp kStart = kToday - 4 * kDay;

// By PromQL's definition: out to the window's edge if that is near, else by half an interval.
double Extrapolated(const Line& samples, TimeRange window, bool is_counter) {
  const auto [first_time, first] = samples.front();
  const auto [last_time, last] = samples.back();
  double change = last - first;
  for (size_t i = 1; is_counter && i < samples.size(); ++i) {
    if (samples[i].second < samples[i - 1].second) change += samples[i - 1].second;
  }
  const auto sampled = static_cast<double>(last_time - first_time);
  const double interval = sampled / static_cast<double>(samples.size() - 1);
  const auto reach = [&](double distance) {
    return distance < 1.1 * interval ? distance : interval / 2;
  };
  double before = reach(static_cast<double>(first_time - (window.first - 1)));
  if (is_counter && change > 0 && first >= 0) before = std::min(before, sampled * first / change);
  return change * (before + sampled + reach(static_cast<double>(window.last - last_time))) /
         sampled;
}

// Each function's value over one window, by name.
std::map<std::string, double> Walk(const std::map<Timestamp, double>& all, TimeRange window) {
  Line samples;
  double sum = 0;
  double min = NAN;
  double max = NAN;
  for (auto at = all.lower_bound(window.first); at != all.end() && at->first <= window.last; ++at) {
    if (IsStaleMarker(at->second)) continue;
    samples.emplace_back(*at);
    sum += at->second;
    min = std::fmin(min, at->second);
    max = std::fmax(max, at->second);
  }
  if (samples.empty()) return {};
  const auto count = static_cast<double>(samples.size());
  std::map<std::string, double> values = {
      {"sum_over_time", sum},     {"avg_over_time", sum / count},
      {"count_over_time", count}, {"min_over_time", min},
      {"max_over_time", max},     {"last_over_time", samples.back().second},
      {"present_over_time", 1}};
  if (count < 2) return values;
  values["delta"] = Extrapolated(samples, window, false);
  values["increase"] = Extrapolated(samples, window, true);
  values["rate"] =
      values["increase"] * kSecond / static_cast<double>(window.last - window.first + 1);
  return values;
}

struct DenseSeries : Rig {
  void Write(Timestamp first, Timestamp last, const std::function<double(Timestamp)>& value) {
    database.Write(Every(kInterval, "m_total", first, last,
                         [&](Timestamp time) { return samples[time] = value(time); }));
  }

  void Check(const Steps& steps, int64_t window_ns) {
    std::map<std::string, Graph> expected;
    for (Timestamp end = steps.start; end <= steps.end; end += steps.step_ns) {
      for (const auto& [function, value] : Walk(samples, {end - window_ns + 1, end})) {
        expected[function].lines[""].emplace_back(end, value);
      }
    }
    REQUIRE(expected.size() == kExactFunctions.size() - 1);
    for (const auto& function_and_graph : expected) {
      const std::string expression = Call(function_and_graph.first, "m_total", window_ns);
      CAPTURE(expression);
      const Graph graph = Plot(*database, expression, steps);
      CHECK(Difference(graph, function_and_graph.second) == "");
      CHECK(graph.infos.empty());
    }
  }

  std::map<Timestamp, double> samples;
};

TEST_CASE("long windows over a dense series give what a walk over its samples gives") {
  ForEachSeed(1, [](std::mt19937_64& random) {
    DenseSeries series;
    const auto some_time = [&] { return FloorTo(Between(random, kStart, kToday), kInterval); };
    const auto check = [&] {
      series.Check({kStart, kToday + kDay, kDay}, kDay);
      series.Check({kStart + Between(random, 0, kDay), kToday + kDay, kDay},
                   Between(random, 10, 50) * kHour);
    };
    double counter = 0;
    series.Write(kStart, kToday, [&](Timestamp) {
      if (Between(random, 0, 20'000) == 0) return kStale;
      if (Between(random, 0, 3000) == 0) counter = 0;
      return counter += static_cast<double>(Between(random, 0, 40)) / 4;
    });
    series.Compact();
    check();

    // Summaries must not hide what came after them, before a merge or after it.
    const Timestamp overwritten = some_time();
    series.Write(overwritten, overwritten + kMinute, [](Timestamp) { return 1e7; });
    series.Write(kStart + kHour + 1, kStart + kHour + 1, [](Timestamp) { return NAN; });
    const Timestamp deleted = some_time();
    series.Delete(Named("m_total"), {deleted, deleted + kHour});
    series.samples.erase(series.samples.lower_bound(deleted),
                         series.samples.upper_bound(deleted + kHour));
    series.Write(kToday - kDay - 1, kToday - kDay - 1, [](Timestamp) { return -5; });
    check();
    series.Compact();
    check();
  });
}

}  // namespace
}  // namespace varve::engine::test
