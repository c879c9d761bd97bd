// Years in the life of a database with tiers, beside a twin that keeps all its raw data.

#include <cmath>
#include <numeric>

#include "tests/retention/rig.h"

namespace varve::engine::test {
namespace {

// Coarse, so that three years are few samples. The tiers are as much wider than usual.
constexpr int64_t kInterval = 20 * kMinute;
constexpr int64_t kShortestRaw = 7 * kDay;
constexpr int64_t kShortestFineKeep = 90 * kDay;
constexpr int64_t kLastKeep = 730 * kDay;

// Reports a gauge m_g and a counter m_c.
struct Source {
  std::string host;
  int64_t interval_ns;
  double counter = 0;
  // What the databases were told and have not deleted.
  std::map<Timestamp, Point> told;
  // Each gap touches a midnight, so it lies outside the first and last sample of any bucket.
  std::vector<std::vector<Point>> held_back;
};

class Simulation {
 public:
  explicit Simulation(std::mt19937_64& random) : random_(random) { SetPolicy(4 * kHour); }

  void Run(int64_t length_ns) {
    for (int round = 1; now() < kToday + length_ns; ++round) {
      CAPTURE((now() - kToday) / kDay);
      for (int64_t days = Roll(1, 13); days > 0; --days) ReportDay();
      for (int64_t events = Roll(0, 3); events > 0; --events) Disturb();
      if (round % 25 == 0) Compare();
      tiered_.Pass(Roll(1, 3) * kHour);
      if (round % 25 == 12) Compare();
    }
    tiered_.InEachState([&] { Compare(); });

    const Held held = tiered_.held(Host("a"));
    CHECK(held.Widths().size() >= 2);
    CHECK(held.times.size() < twin_.held(Host("a")).times.size() / 10);
    for (const Bucket& bucket : held.buckets) {
      REQUIRE(now() - bucket.first_time <= kLastKeep + kLastKeep / 10);
    }
  }

 private:
  Timestamp now() const { return tiered_.clock.Now(); }
  int64_t Roll(int64_t low, int64_t high) { return Between(random_, low, high); }
  bool OneIn(int64_t count) { return Roll(1, count) == 1; }

  void SetPolicy(int64_t fine_ns) {
    fine_edge_ns_ = std::lcm(fine_edge_ns_, fine_ns);
    const Tier fine{fine_ns, kShortestFineKeep + Roll(0, 30) * kDay};
    const Tier coarse{kDay, kLastKeep};
    tiered_.SetRetention({{{Host("b"), kShortestRaw * Roll(1, 3), {fine, coarse}},
                           {{}, kShortestRaw * Roll(1, 3), {fine, coarse}}}});
  }

  Point Measure(Source& source, Timestamp time) {
    if (OneIn(300))
      return {"m,host=" + source.host, {{"g", Float(kStale)}, {"c", Float(kStale)}}, time};
    source.counter = (OneIn(150) ? 0 : source.counter) + static_cast<double>(Roll(0, 9000)) / 8;
    const double gauge = static_cast<double>(OneIn(200) ? Roll(0, 9'000'000) : Roll(-99, 999)) / 10;
    return {
        "m,host=" + source.host,
        {{"g", Float(OneIn(900) ? NAN : gauge)}, {"c", Float(OneIn(3000) ? NAN : source.counter)}},
        time};
  }

  void Write(Source& source, const std::vector<Point>& points) {
    if (points.empty()) return;
    for (Rig* rig : {&tiered_, &twin_}) rig->database.Write(points);
    for (const Point& point : points) source.told.insert_or_assign(point.time, point);
  }

  void ReportDay() {
    const Timestamp start = std::exchange(reported_through_, reported_through_ + kDay);
    tiered_.clock.Pass(std::max<int64_t>(0, reported_through_ - now()));
    for (Source& source : sources_) {
      const Timestamp split = start + (OneIn(4) ? kDay : Roll(0, kDay));
      const bool has_gap = OneIn(12);
      const bool gap_comes_first = OneIn(2);
      std::vector<Point> points;
      std::vector<Point> gap;
      for (Timestamp due = start + source.interval_ns; due <= start + kDay;
           due += source.interval_ns) {
        const Timestamp time = source.host == "a" ? due : due - Roll(0, kMinute);
        (has_gap && (time <= split) == gap_comes_first ? gap : points)
            .push_back(Measure(source, time));
      }
      // A target that goes away leaves a staleness marker.
      if (has_gap && !gap_comes_first && !points.empty() && OneIn(2)) {
        for (auto& [name, value] : points.back().fields) value = Float(kStale);
      }
      Write(source, points);
      if (has_gap && OneIn(2)) source.held_back.push_back(std::move(gap));
    }
  }

  // Anywhere from yesterday to beyond what is kept, and most often lately.
  Timestamp SomeMidnight() {
    return reported_through_ - Roll(1, OneIn(2) ? 30 : OneIn(2) ? 150 : 900) * kDay;
  }

  static std::vector<Point> ToldIn(const Source& source, TimeRange range) {
    std::vector<Point> points;
    for (auto at = source.told.lower_bound(range.first);
         at != source.told.end() && at->first <= range.last; ++at) {
      points.push_back(at->second);
    }
    return points;
  }

  void Disturb() {
    Source& source = sources_[Roll(0, std::ssize(sources_) - 1)];
    const Timestamp midnight = SomeMidnight();
    const Timestamp moment = midnight + Roll(0, kDay);
    const Timestamp lately = now() - Roll(0, kShortestRaw);
    switch (Roll(0, 9)) {
      case 0:
      case 1:
        return SendLate(source);
      case 2:
        return Correct(source, {midnight + 1, midnight + Roll(1, 3) * kDay});
      case 3:
        return Correct(source, {lately, lately + Roll(0, kDay)});
      case 4:
        return Write(source, ToldIn(source, {moment, moment + Roll(0, 2 * kDay)}));
      case 5:
        return Delete(source, {moment, moment + Roll(0, 3 * kDay)});
      case 6:
        return tiered_.database.Reopen();
      case 7:
        return tiered_.Compact();
      default:
        if (OneIn(6)) SetPolicy(std::array{4, 6, 12}[Roll(0, 2)] * kHour);
    }
  }

  void SendLate(Source& source) {
    if (source.held_back.empty()) return;
    std::swap(source.held_back[Roll(0, std::ssize(source.held_back) - 1)], source.held_back.back());
    Write(source, source.held_back.back());
    source.held_back.pop_back();
  }

  // Overwrites every number in the range.
  void Correct(Source& source, TimeRange range) {
    std::vector<Point> points = ToldIn(source, range);
    for (Point& point : points) {
      for (auto& [name, value] : point.fields) {
        if (value.word != kStaleMarker) value = Float(static_cast<double>(Roll(0, 5000)));
      }
    }
    Write(source, points);
  }

  void Delete(Source& source, TimeRange range) {
    const Selector selector = Host(source.host);
    if (const auto cut = Must(tiered_.database->Delete({&selector, 1}, range))) {
      range = OneIn(2) ? cut->wider : cut->narrower;
      tiered_.Delete(selector, range);
    }
    twin_.Delete(selector, range);
    for (const Point& point : ToldIn(source, range)) source.told.erase(point.time);
  }

  // Over as many windows as fit in the last `span_ns`.
  void CompareOn(int64_t edge_ns, int64_t window_ns, int64_t span_ns) {
    const Steps steps{CeilTo(now() - span_ns + window_ns, edge_ns), now() + window_ns, edge_ns,
                      30 * kMinute};
    for (const std::string& function : kExactFunctions) {
      for (const char* name : {"m_g", "m_c"}) {
        const std::string expression = Call(function, name, window_ns);
        CAPTURE(expression);
        const Graph expected = Plot(*twin_.database, expression, steps);
        REQUIRE(!expected.lines.empty());
        REQUIRE(Difference(Plot(*tiered_.database, expression, steps), expected) == "");
      }
    }
  }

  void Compare() {
    CompareOn(kDay, Roll(1, 9) * kDay, kLastKeep);
    CompareOn(fine_edge_ns_, Roll(1, 3) * fine_edge_ns_, kShortestFineKeep);
    CompareOn(37 * kMinute + 1, 95 * kMinute, kShortestRaw);
  }

  std::mt19937_64& random_;
  Rig tiered_;
  Rig twin_;
  // The last is too sparse for the fine tier.
  std::vector<Source> sources_ = {{"a", kInterval}, {"b", kInterval}, {"c", 2 * kHour}};
  Timestamp reported_through_ = kToday;
  int64_t fine_edge_ns_ = 1;  // A multiple of every fine tier so far.
};

TEST_CASE("through three eventful years, tiers answer on their edges as the raw data does") {
  ForEachSeed(1, [](std::mt19937_64& random) { Simulation(random).Run(3 * 365 * kDay); });
}

}  // namespace
}  // namespace varve::engine::test
