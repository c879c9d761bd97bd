#include "tests/simulation/workload.h"

#include <fmt/core.h>

namespace varve::engine::test {
namespace {

constexpr int64_t kRaw = 2 * kHour;
constexpr int64_t kWidestBucket = 10 * kMinute;
constexpr int64_t kHistory = 30 * kHour;

}  // namespace

std::map<std::string, Policy> Workload::Policies() {
  return {{"m", {Named("m"), kRaw, {{kMinute, 6 * kHour}, {kWidestBucket, kDay}}}},
          {"note", {Named("note"), 8 * kHour}}};
}

std::vector<Point> Workload::NextWrite(Timestamp now) {
  std::vector<Point> points;
  for (int64_t bursts = Between(random_, 1, 3); bursts > 0; --bursts) AddBurst(now, points);
  const int64_t number = Between(random_, 0, 1'000'000);
  points.push_back({"note,host=" + AnyHost(),
                    {{"value", Text(std::string(number % 700, 'x'))}},
                    RecentMinute(now)});
  points.push_back({fmt::format("kept,host={},id={}", AnyHost(), number % 5),
                    {{"x", Integer(number)}, {"y", Float(1.0 / static_cast<double>(number + 1))}},
                    FloorTo(now, kHour)});
  return points;
}

Workload::Deletion Workload::NextDeletion(Timestamp now) {
  Deletion deletion;
  if (Between(random_, 0, 3) > 0) deletion.wanted["host"] = AnyHost();
  if (Between(random_, 0, 1) > 0) deletion.wanted["__name__"] = "m";
  if (Between(random_, 0, 9) == 0) return deletion;
  const Timestamp last = Between(random_, 0, 1) > 0
                             ? RecentMinute(now) - Between(random_, 0, kMinute)
                             : now - Between(random_, 0, kHistory);
  deletion.range = {last - Between(random_, 0, 4 * kHour), last};
  return deletion;
}

std::string Workload::AnyHost() { return {static_cast<char>('a' + Between(random_, 0, 2))}; }

Timestamp Workload::RecentMinute(Timestamp now) {
  if (last_minute_ - kMinute <= now - kRaw || Between(random_, 0, 2) == 0) {
    last_minute_ = FloorTo(now - Between(random_, 0, kRaw - 3 * kMinute), kMinute);
  }
  return last_minute_;
}

void Workload::AddBurst(Timestamp now, std::vector<Point>& points) {
  const std::string host = AnyHost();
  const auto written_through = [&](Timestamp minute) -> Timestamp& {
    return written_through_[{host, CeilTo(minute, kWidestBucket)}];
  };
  // Half of the late ones are aimed near a bucket that exists.
  Timestamp minute = FloorTo(now - Between(random_, 0, kHistory), kMinute);
  const auto near = written_through_.lower_bound({host, minute});
  if (near != written_through_.end() && Between(random_, 0, 1) == 0)
    minute = near->second + kMinute;
  if (minute <= written_through(minute) || minute > now || Between(random_, 0, 1) == 0) {
    minute = RecentMinute(now);
  }
  written_through(minute) = std::max(written_through(minute), minute);

  // Too few would not shrink, and stay raw in a tier.
  const int64_t interval_ns = (Between(random_, 0, 7) == 0 ? 20 : 5) * kSecond;
  const auto value = [&](Timestamp) { return static_cast<double>(Between(random_, 1, 1'000'000)); };
  std::ranges::move(Every(interval_ns, "m,host=" + host, minute - 55 * kSecond, minute, value),
                    std::back_inserter(points));
}

}  // namespace varve::engine::test
