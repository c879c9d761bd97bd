// Whatever happens to a database, its aggregates equal their expressions in a twin that has neither
// aggregates nor policies.

#include <fmt/ranges.h>

#include <thread>

#include "tests/aggregates/support.h"

namespace varve::engine::test {
namespace {

constexpr int64_t kHistory = 6 * kHour;
constexpr int64_t kRaw = 3 * kHour;
constexpr int64_t kLongestReach = 40 * kMinute;

// One that reads another comes with the same expression over raw data.
struct Case {
  query::AggregateRule rule;
  std::string unfolded = rule.query;
};

const std::vector<std::string> kQueries = {
    "sum by (job) (rate(m[5m]))",
    "sum_over_time(m[1m])",
    "m",
    "m > 500",
    "count(m offset 7m) or vector(0)",
    R"(absent_over_time(m{host="a"}[3m]))",
    "max_over_time(sum(n)[20m:2m] offset 10m)",
    "sum by (host) (m) / on (host) sum by (host) (n offset -3m)",
    "topk(1, max_over_time(m[10m]))",
    R"(count by (job) ({__name__=~"m|n"}))",
    "scalar(sum(m))",
    fmt::format("sum(m) - sum(sum_over_time(n[10m] @ {}))", (kToday - kHour) / kSecond),
};

class Mix {
 public:
  // With `ages`, inputs are downsampled and expire. Final steps then follow no change, so the rules
  // stay as they are, and changes stay clear of what has aged.
  Mix(std::mt19937_64& random, bool ages)
      : random_(random), ages_(ages), rig_({}, ages ? Policies() : std::vector<Policy>()) {
    for (int i = 0; i < 8; ++i) Write({kToday - kHistory, kToday});
    Reload();
  }

  void Step() {
    const Timestamp now = rig_.clock.Now();
    latest_ = std::max(latest_, now);
    const TimeRange open{ages_ ? latest_ - kRaw + kLongestReach + kHour / 2 : kToday - kHistory,
                         latest_ + 20 * kMinute};
    const int action = std::discrete_distribution({4, 4, 3, 3, 5, 1, 2, 2, 3, 1})(random_);
    story_ += fmt::format(" {}", action);
    if (action == 0) Write({std::max(open.first, now - 5 * kMinute), latest_});
    if (action == 1) Write(open);
    if (action == 2) Overwrite(open);
    if (action == 3) Delete(open);
    if (action == 4) rig_.Pass(Between(random_, 1, 3600) * kSecond);
    if (action == 5) rig_.clock.Leap(Between(random_, -60, 60) * kMinute);
    if (action == 6) Reload();
    if (action == 7) rig_.Compact();
    if (action == 8) InterruptWork();
    if (action == 9) Crash();
  }

  void Check() {
    CAPTURE(story_);
    for (const auto& [rule, unfolded] : cases_) {
      CAPTURE(rule.query);
      CAPTURE(rule.every_ns);
      const Steps steps{CeilTo(kToday - kHistory - kHour, rule.every_ns), latest_ + kHour,
                        rule.every_ns};
      const Graph expected = Plot(*twin_.database, unfolded, steps);
      REQUIRE(Difference(Plot(*rig_.database, rule.name, steps), expected) == "");
      const Graph automatic = Plot(*rig_.database, rule.query, steps);
      REQUIRE(Difference(automatic, Plot(*rig_.database, rule.query, Unaided(steps))) == "");
      for (const ReadAccount::Steps& read : automatic.account.steps) reused_ += read.stored;

      const Timestamp between = Between(random_, steps.start, steps.end) / kSecond * kSecond;
      CAPTURE(between);
      // As text, in which NaN equals itself.
      REQUIRE(fmt::to_string(rig_.At(rule.name, between)) ==
              fmt::to_string(rig_.At(rule.name, FloorTo(between, rule.every_ns))));
    }
  }

  uint64_t reused() const { return reused_; }

 private:
  static std::vector<Policy> Policies() {
    return {{Named("m"), kRaw, {{10 * kMinute, kRaw + 2 * kHour}}}, {Named("n"), kRaw}};
  }

  bool OneIn(int64_t count) { return Between(random_, 1, count) == 1; }
  std::string AnyHost() { return {static_cast<char>('a' + Between(random_, 0, 2))}; }

  void Store(const std::vector<Point>& points) {
    rig_.database.Write(points);
    twin_.database.Write(points);
    written_.insert(written_.end(), points.begin(), points.end());
  }

  void Write(TimeRange times) {
    const std::string host = AnyHost();
    const std::string key =
        fmt::format("{},host={},job={}", OneIn(3) ? "n" : "m", host, host == "a" ? "x" : "y");
    const Timestamp first = CeilTo(Between(random_, times.first, times.last), 15 * kSecond);
    const Timestamp last = OneIn(3) ? first : first + Between(random_, 0, 40) * kMinute;
    // No two are equal, which leaves topk no choice.
    Store(Every(15 * kSecond, key, first, last, [&](Timestamp) {
      return OneIn(50) ? kStale : static_cast<double>(Between(random_, 0, 1LL << 40)) / (1 << 30);
    }));
  }

  void Overwrite(TimeRange times) {
    Point point = written_[Between(random_, 0, std::ssize(written_) - 1)];
    point.fields[0].second = Float(static_cast<double>(Between(random_, 0, 1'000'000)) / 1024);
    if (point.time >= times.first) Store({point});
  }

  void Delete(TimeRange times) {
    // Without a name, it takes the steps of aggregates too.
    Selector selector = OneIn(3) ? Host(AnyHost()) : Named(OneIn(2) ? "m" : "n");
    if (OneIn(2)) selector.push_back(Host(AnyHost())[0]);
    const Timestamp first = Between(random_, times.first, times.last);
    const TimeRange range{first, first + Between(random_, 0, 30 * kMinute)};
    rig_.Delete(selector, range);
    twin_.Delete(selector, range);
  }

  void Reload() {
    if (cases_.empty() || !ages_) {
      cases_.resize(5);
      for (size_t i = 0; i < 3; ++i) {
        if (!cases_[i].rule.name.empty() && !OneIn(3)) continue;
        // The last is pinned to a time, so all its steps are final once that has aged.
        const int64_t last = std::ssize(kQueries) - (ages_ ? 2 : 1);
        cases_[i] = {{fmt::format("a{}", i), kQueries[Between(random_, 0, last)],
                      (OneIn(2) ? 1 : Between(random_, 2, 5)) * kMinute}};
      }
      const std::string inner = OneIn(2) ? "sum by (job) (m)" : "max by (job) (n)";
      cases_[3] = {{"inner", inner, kMinute}};
      cases_[4] = {{"outer", "sum(max_over_time(inner[10m]))", 2 * kMinute},
                   fmt::format("sum(max_over_time({}[10m:1m]))", inner)};
    }
    Rules rules;
    for (const Case& one : cases_) rules.push_back(one.rule);
    std::ranges::shuffle(rules, random_);
    rig_.SetRules(rules);
  }

  void InterruptWork() {
    const bool crashes = OneIn(2);
    rig_.disk.BreakAfter(static_cast<int>(Between(random_, 0, Between(random_, 0, 100))),
                         crashes ? MemoryDisk::Fault::kCrash : MemoryDisk::Fault::kError);
    const Status worked = OneIn(2) ? rig_.database->Compact() : rig_.database->CatchUp();
    REQUIRE((worked.ok() || rig_.disk.broken()));
    crashes ? Crash() : rig_.disk.Mend();
  }

  void Crash() {
    rig_.disk.BreakAfter(0, MemoryDisk::Fault::kCrash);
    rig_.database.Close();
    rig_.disk.Mend();
    if (OneIn(2)) rig_.disk.CutPower();
    rig_.database.Reopen();
  }

  std::mt19937_64& random_;
  const bool ages_;
  ManualRig rig_;
  ManualRig twin_{{}};
  std::vector<Case> cases_;
  std::vector<Point> written_;
  Timestamp latest_ = kToday;
  std::string story_;
  uint64_t reused_ = 0;
};

TEST_CASE("after every event, an aggregate equals its expression over the raw data") {
  for (const bool ages : {false, true}) {
    CAPTURE(ages);
    ForEachSeed(8, [&](std::mt19937_64& random) {
      Mix mix(random, ages);
      for (int step = 0; step < 60; ++step) {
        mix.Step();
        mix.Check();
      }
      CHECK(mix.reused() > 0);
    });
  }
}

TEST_CASE("each snapshot agrees with itself while writes, deletes and the materializer race") {
  Rig rig;
  const std::string query = "sum by (host) (sum_over_time(m[3m]))";
  rig.SetRules({{"a", query, kMinute}, {"b", "sum(a)", kMinute}});
  std::atomic<bool> done = false;
  const std::jthread writer([&] {
    std::mt19937_64 random(1);
    for (int i = 1; i <= 600; ++i) {
      const Timestamp time = kToday - Between(random, 0, kHour);
      rig.database.Write({{fmt::format("m,host={}", i % 3), {{"value", Float(i)}}, time}});
      if (i % 40 == 0) rig.Delete(Host("1"), {time, time + 5 * kMinute});
    }
    done = true;
  });
  const std::jthread materializer([&] {
    while (!done) rig.Pass(kSecond);
  });
  const Steps steps{kToday - kHour, kToday + 5 * kMinute, kMinute};
  while (!done) {
    const auto snapshot = rig.database->TakeSnapshot();
    const auto plot = [&](const std::string& expression, const Steps& at) {
      return Must(TryPlot(*snapshot, expression, at));
    };
    const Graph expected = plot(query, Unaided(steps));
    CHECK(Difference(plot("a", steps), expected) == "");
    CHECK(Difference(plot(query, steps), expected) == "");
    CHECK(Difference(plot("b", steps), plot("sum(" + query + ")", Unaided(steps))) == "");
  }
}

}  // namespace
}  // namespace varve::engine::test
