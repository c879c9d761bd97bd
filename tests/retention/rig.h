#pragma once

// A database on a simulated clock and disk, and plain views of what it holds and answers.

#include <atomic>
#include <functional>
#include <random>

#include "query/aggregates.h"
#include "tests/engine/test_database.h"
#include "tests/retention/memory_disk.h"

namespace varve::engine::test {

inline constexpr int64_t kSecond = kNanosPerSecond;
inline constexpr int64_t kMinute = 60 * kSecond;
inline constexpr int64_t kHour = 60 * kMinute;
inline constexpr int64_t kDay = 24 * kHour;
// Every clock starts at this midnight.
inline constexpr Timestamp kToday = 20'000 * kDay;
inline constexpr double kStale = std::bit_cast<double>(kStaleMarker);

class SimulatedClock final : public Clock {
 public:
  Timestamp Now() const override { return uptime_ + boot_time_; }
  int64_t Uptime() const override { return uptime_; }

  void Pass(int64_t time_ns) { uptime_ += time_ns; }
  // Sets the wall clock ahead or back while no time passes.
  void Leap(int64_t time_ns) { boot_time_ += time_ns; }

 private:
  std::atomic<int64_t> uptime_ = 0;
  std::atomic<Timestamp> boot_time_ = kToday;
};

// Runs `test` for seeds from 1 on: `count` of them, or as many as the variable VARVE_SEEDS says.
void ForEachSeed(int count, const std::function<void(std::mt19937_64&)>& test);
// Both ends are included.
int64_t Between(std::mt19937_64& random, int64_t low, int64_t high);

Selector Named(const std::string& name);
Selector Host(const std::string& host);

// A sample at each `interval_ns` from `first` through `last`, which is value(time).
std::vector<Point> Every(int64_t interval_ns, const std::string& key, Timestamp first,
                         Timestamp last, const std::function<double(Timestamp)>& value);
inline double One(Timestamp) { return 1; }

// What is stored of the series that a selector names, one after another.
struct Held {
  // The samples, and those that the buckets stand for.
  uint64_t Count() const;
  std::set<int64_t> Widths() const;

  std::vector<Timestamp> times;
  std::vector<Bucket> buckets;
};
Held HeldIn(Database& database, const Selector& selector = {});

using Line = std::vector<std::pair<Timestamp, double>>;
struct Graph {
  std::map<std::string, Line> lines;  // By their tags, as in "host=a,".
  std::vector<std::string> infos;
  std::vector<std::string> warnings;
  ReadAccount account;
};
struct Steps {
  Timestamp start;
  Timestamp end;
  int64_t step_ns;
  int64_t lookback_ns = 5 * kMinute;
  bool use_aggregates = true;
};
Result<Graph> TryPlot(const Snapshot& snapshot, const std::string& expression, const Steps& steps);
inline Graph Plot(Database& database, const std::string& expression, const Steps& steps) {
  return Must(TryPlot(*database.TakeSnapshot(), expression, steps));
}
// Requires: the answer is one value.
double ValueAt(Database& database, const std::string& expression, Timestamp time);
// The first difference beyond rounding, or nothing.
std::string Difference(const Graph& got, const Graph& expected);
// As in "rate(m[60s])". With no function, the selector alone.
std::string Call(const std::string& function, const std::string& selector, int64_t window_ns);

// What tiers answer exactly on the edges of buckets. The first stands for a plain selector.
inline const std::vector<std::string> kExactFunctions = {"",
                                                         "rate",
                                                         "increase",
                                                         "delta",
                                                         "avg_over_time",
                                                         "sum_over_time",
                                                         "count_over_time",
                                                         "min_over_time",
                                                         "max_over_time",
                                                         "last_over_time",
                                                         "present_over_time"};

struct Rig {
  explicit Rig(std::vector<Policy> policies = {}, Options options = {});

  // Lets time pass, and the background do what is then due.
  void Pass(int64_t time_ns);
  void Compact() { Must(database->Compact()); }
  // Also for later starts.
  void SetRetention(const Retention& retention);
  void SetRules(const std::vector<query::AggregateRule>& rules);
  // Requires that the delete is not refused.
  void Delete(const Selector& selector, TimeRange range = {});
  Held held(const Selector& selector = {}) { return HeldIn(*database, selector); }
  // Calls `check` now, after a restart, after compaction and after another restart.
  void InEachState(const std::function<void()>& check);

  SimulatedClock clock;
  MemoryDisk disk;
  TestDatabase database;
};

}  // namespace varve::engine::test
