#include "server/cli/demo_world.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <iterator>
#include <numbers>
#include <string_view>

namespace varve::server {
namespace {

constexpr double kMinute = 60;
constexpr double kHour = 60 * kMinute;
constexpr double kDay = 24 * kHour;

struct Service {
  std::string_view name;
  double requests_per_second;
  double cpu_percent;
};

constexpr std::array<Service, DemoWorld::kServices> kShop = {
    {{"web", 420, 44}, {"search", 180, 27}, {"checkout", 60, 12}}};
constexpr size_t kHostsPerService = 2;
constexpr auto kRooms = std::to_array<std::string_view>({"hall", "kitchen", "server-room"});

// From -1 to 1. It wanders to a new level about once a `period`, in its own way for each `seed`.
double Drift(double time, double period, uint64_t seed) {
  const auto level = [&](double knot) {
    uint64_t bits = (static_cast<uint64_t>(knot) + (seed << 40)) * 0x9e3779b97f4a7c15;
    bits = (bits ^ (bits >> 31)) * 0xbf58476d1ce4e5b9;
    return std::ldexp(static_cast<double>(bits >> 32), -31) - 1;
  };
  const double knot = std::floor(time / period);
  const double along = time / period - knot;
  return std::lerp(level(knot), level(knot + 1), along * along * (3 - 2 * along));
}

// From -1 at night to 1 in the afternoon.
double Daylight(double time) { return std::sin(2 * std::numbers::pi * (time - 9 * kHour) / kDay); }

// 0 most of the time, and up to 1 for some minutes.
double Rush(double time, uint64_t seed) {
  return std::max(0.0, 5 * Drift(time, 9 * kMinute, seed + 100) - 4);
}

// About 1.
double Load(double time, uint64_t seed) {
  return 1 + 0.3 * Daylight(time) + 0.1 * Drift(time, 3 * kDay, 0) +
         0.12 * Drift(time, 25 * kMinute, seed) + 0.5 * Rush(time, seed);
}

void AppendHost(int64_t time, size_t service, size_t number, std::string& lines) {
  const auto at = static_cast<double>(time);
  const uint64_t seed = 10 * service + number;
  const double user =
      kShop[service].cpu_percent * Load(at, service) * (1.15 - 0.15 * static_cast<double>(number)) +
      2.5 * Drift(at, 4 * kMinute, seed) + 1.2 * Drift(at, 15, seed);
  // Memory leaks until the next restart.
  const double uptime = std::fmod(at / (static_cast<double>(7 + seed) * kHour), 1);
  fmt::format_to(std::back_inserter(lines),
                 "cpu,host={0}-{1},service={0} usage_user={2:.1f},usage_system={3:.1f} {5}\n"
                 "mem,host={0}-{1},service={0} used_percent={4:.1f} {5}\n",
                 kShop[service].name, number, user, 2 + user / 6 + Drift(at, 40, seed),
                 35 + 40 * uptime + Drift(at, 2 * kMinute, seed), time);
}

void AppendRoom(int64_t time, size_t room, std::string& lines) {
  const auto at = static_cast<double>(time);
  const double celsius = 19 + 2 * static_cast<double>(room) + 1.5 * Daylight(at) +
                         Drift(at, 2 * kDay, room) + 0.3 * Drift(at, 20 * kMinute, room);
  fmt::format_to(std::back_inserter(lines),
                 "room,name={} celsius={:.2f},humidity={:.0f}i,occupied={} {}\n", kRooms[room],
                 celsius, 90 - 2 * celsius + 4 * Drift(at, 5 * kHour, room),
                 Daylight(at) + Drift(at, kHour, room) > 0.5, time);
}

}  // namespace

void DemoWorld::AppendReadings(int64_t time, std::string& lines) {
  const auto at = static_cast<double>(time);
  const auto elapsed = static_cast<double>(last_time_ == 0 ? 0 : time - last_time_);
  last_time_ = time;
  for (size_t service = 0; service < kShop.size(); ++service) {
    const double arrived = elapsed * kShop[service].requests_per_second * Load(at, service);
    const double failed = arrived * (0.002 + 0.08 * Rush(at, service));
    Requests& requests = requests_[service];
    requests.served += arrived - failed;
    requests.failed += failed;
    fmt::format_to(std::back_inserter(lines),
                   "http,code=200,service={0} requests_total={1:.0f}i {3}\n"
                   "http,code=500,service={0} requests_total={2:.0f}i {3}\n",
                   kShop[service].name, requests.served, requests.failed, time);
    for (size_t number = 1; number <= kHostsPerService; ++number) {
      AppendHost(time, service, number, lines);
    }
  }
  for (size_t room = 0; room < kRooms.size(); ++room) AppendRoom(time, room, lines);
}

}  // namespace varve::server
