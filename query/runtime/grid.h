#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "engine/base/time.h"

namespace varve::query {

// Requires: from <= to, and less than 2^64 between them.
inline double SecondsBetween(WideTime from, WideTime to) {
  return static_cast<double>(static_cast<uint64_t>(to - from)) / kNanosPerSecond;
}

// Nanoseconds since the epoch outgrow a double's digits, so whole seconds are converted apart.
inline double SecondsOf(Timestamp time) {
  const int64_t milliseconds = time / kNanosPerMilli;
  if (time % kNanosPerMilli == 0) return static_cast<double>(milliseconds) / 1000;
  const int64_t seconds = time / kNanosPerSecond;
  return static_cast<double>(seconds) + static_cast<double>(time % kNanosPerSecond) / 1e9;
}

// The evenly spaced times at which an expression is evaluated. There is at least one.
struct Grid {
  Timestamp start = 0;
  int64_t step_ns = 0;
  size_t steps = 1;

  Timestamp time(size_t step) const {
    return static_cast<Timestamp>(start + WideTime{step_ns} * step);
  }
};

}  // namespace varve::query
