#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>

namespace varve {

// Counts how long something takes, in fixed buckets. Thread-safe.
class LatencyHistogram {
 public:
  static constexpr std::array kUpperBoundsSeconds = {0.0001, 0.00025, 0.0005, 0.001, 0.0025,
                                                     0.005,  0.01,    0.025,  0.05,  0.1,
                                                     0.25,   0.5,     1.,     5.,    30.};

  struct Reading {
    // Not cumulative. The last counts what lies above every bound.
    std::array<uint64_t, kUpperBoundsSeconds.size() + 1> counts{};
    double sum_seconds = 0;
  };

  void Record(std::chrono::duration<double> elapsed) {
    const auto bound = std::ranges::lower_bound(kUpperBoundsSeconds, elapsed.count());
    counts_[bound - kUpperBoundsSeconds.begin()].fetch_add(1, std::memory_order_relaxed);
    sum_seconds_.fetch_add(elapsed.count(), std::memory_order_relaxed);
  }

  Reading Read() const {
    Reading reading{.sum_seconds = sum_seconds_};
    std::ranges::copy(counts_, reading.counts.begin());
    return reading;
  }

 private:
  std::array<std::atomic<uint64_t>, kUpperBoundsSeconds.size() + 1> counts_{};
  std::atomic<double> sum_seconds_ = 0;
};

}  // namespace varve
