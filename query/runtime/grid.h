#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "engine/base/time.h"

namespace varve::query {

// Nanoseconds, with room for any sum of times, offsets and ranges.
using WideTime = __int128;

inline Timestamp Saturate(WideTime time) {
  return static_cast<Timestamp>(std::clamp<WideTime>(time, kMinTimestamp, kMaxTimestamp));
}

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

// The span of time that each step of a grid looks at: (end - length, end].
struct WindowGrid {
  WideTime first_end = 0;
  int64_t stride_ns = 0;  // 0 where @ pins the window.
  int64_t length_ns = 0;

  WideTime end(size_t step) const { return first_end + WideTime{stride_ns} * step; }

  // 0 unless it is a whole number.
  size_t length_in_strides() const {
    return stride_ns != 0 && length_ns % stride_ns == 0 ? length_ns / stride_ns : 0;
  }

  // What the steps of [begin_step, end_step) look at together.
  TimeRange Cover(size_t begin_step, size_t end_step) const {
    const WideTime first = end(begin_step) - length_ns + 1;
    const WideTime last = end(end_step - 1);
    if (first > kMaxTimestamp || last < kMinTimestamp) return TimeRange::Empty();
    return {Saturate(first), Saturate(last)};
  }
};

}  // namespace varve::query
