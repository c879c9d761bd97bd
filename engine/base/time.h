#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>

namespace varve {

// Nanoseconds since the Unix epoch. Every value is a valid time.
using Timestamp = int64_t;

inline constexpr Timestamp kMinTimestamp = std::numeric_limits<Timestamp>::min();
inline constexpr Timestamp kMaxTimestamp = std::numeric_limits<Timestamp>::max();
inline constexpr int64_t kNanosPerMilli = 1'000'000;
inline constexpr int64_t kNanosPerSecond = 1'000'000'000;

// Both ends are included. The default holds all time.
struct TimeRange {
  Timestamp first = kMinTimestamp;
  Timestamp last = kMaxTimestamp;

  static constexpr TimeRange Empty() { return {kMaxTimestamp, kMinTimestamp}; }

  bool empty() const { return first > last; }
  bool Contains(Timestamp time) const { return first <= time && time <= last; }
  bool Contains(TimeRange other) const { return first <= other.first && other.last <= last; }
  bool Overlaps(TimeRange other) const {
    return std::max(first, other.first) <= std::min(last, other.last);
  }
  void Include(TimeRange other) {
    first = std::min(first, other.first);
    last = std::max(last, other.last);
  }
  bool operator==(const TimeRange&) const = default;
};

// The one source of wall-clock time, so that tests can pass years.
class Clock {
 public:
  virtual ~Clock() = default;
  virtual Timestamp Now() const = 0;
};

const Clock& SystemClock();

}  // namespace varve
