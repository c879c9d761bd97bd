#pragma once

#include <algorithm>
#include <cstdint>
#include <ostream>
#include <random>
#include <string_view>

namespace varve::bench {

// How much of a workload to make: every source reports once a step.
struct Shape {
  int sources = 0;
  int steps = 0;
  int64_t start_ms = 0;
  int64_t interval_ms = 0;

  int64_t TimeMs(int step) const { return start_ms + step * interval_ms; }
};

// Has a fixed seed, so a shape always gives the same bodies.
class Random {
 public:
  double Normal() { return normal_(engine_); }
  double Between(double low, double high) {
    return std::uniform_real_distribution<>(low, high)(engine_);
  }
  int Below(int limit) { return std::uniform_int_distribution<>(0, limit - 1)(engine_); }
  bool Chance(double probability) { return Between(0, 1) < probability; }
  int64_t Poisson(double mean) { return std::poisson_distribution<int64_t>(mean)(engine_); }
  void Shuffle(auto& items) { std::ranges::shuffle(items, engine_); }

 private:
  std::mt19937_64 engine_{1};
  std::normal_distribution<> normal_;
};

// Writes a request body as the driver reads it: its length in decimal, a newline, its bytes.
inline void WriteBody(std::string_view body, std::ostream& out) {
  out << body.size() << '\n' << body;
}

// TSBS's cpu-only, as line protocol: ten tags, and ten integer fields that walk in 0..100.
void WriteCpu(const Shape& shape, std::ostream& out);

// Probes with two short decimals and a full-precision float, jittered and sometimes late.
void WriteSensors(const Shape& shape, std::ostream& out);

// Servers with five gauges and five counters, which follow the time of day and sometimes reset.
void WriteHistory(const Shape& shape, std::ostream& out);

// Scrapes of 200 host and HTTP service series a target, as Prometheus remote-writes them.
void WriteFleet(const Shape& shape, std::ostream& out);

// Lines of the measurement `m`, in one of the patterns that patterns.cpp names. False for any
// other.
bool WritePattern(std::string_view name, const Shape& shape, std::ostream& out);

}  // namespace varve::bench
