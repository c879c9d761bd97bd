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

// Nanoseconds, with room for any sum of times, offsets and ranges.
using WideTime = __int128;

inline Timestamp Saturate(WideTime time) {
  return static_cast<Timestamp>(std::clamp<WideTime>(time, kMinTimestamp, kMaxTimestamp));
}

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
  TimeRange Within(TimeRange other) const {
    return {std::max(first, other.first), std::min(last, other.last)};
  }
  bool operator==(const TimeRange&) const = default;
};

// The nearest multiple of `unit`, which is positive, or else the end of time.
inline Timestamp FloorTo(Timestamp time, int64_t unit) {
  const int64_t rest = time % unit;
  return Saturate(WideTime{time} - (rest < 0 ? rest + unit : rest));
}
inline Timestamp CeilTo(Timestamp time, int64_t unit) {
  const int64_t rest = time % unit;
  return Saturate(WideTime{time} - (rest > 0 ? rest - unit : rest));
}

// A bucket is (t - width, t] for a multiple t of its width. These give the buckets that hold some
// of `range`, and those that it holds whole.
TimeRange WidenToBuckets(TimeRange range, int64_t width);
TimeRange NarrowToBuckets(TimeRange range, int64_t width);

// The least common multiple, where 0 stands for none. It saturates.
int64_t CommonMultiple(int64_t a, int64_t b);

// The span of time that each step of a query looks at: (end - length, end].
struct WindowGrid {
  WideTime first_end = 0;
  int64_t stride_ns = 0;  // 0 where @ pins the window.
  int64_t length_ns = 0;

  WideTime end(size_t step) const { return first_end + WideTime{stride_ns} * step; }

  // What the steps of [begin_step, end_step) look at together.
  TimeRange Cover(size_t begin_step, size_t end_step) const {
    const WideTime first = end(begin_step) - length_ns + 1;
    const WideTime last = end(end_step - 1);
    if (first > kMaxTimestamp || last < kMinTimestamp) return TimeRange::Empty();
    return {Saturate(first), Saturate(last)};
  }

  // Whether the window of some step, from the first on, has an edge between two times.
  bool Separates(Timestamp earlier, Timestamp later) const;
};

// The one source of wall-clock time, so that tests can pass years.
class Clock {
 public:
  virtual ~Clock() = default;
  virtual Timestamp Now() const = 0;
  // Nanoseconds from some fixed moment. Nobody can set it, so it shows when Now() leaps.
  virtual int64_t Uptime() const = 0;
};

const Clock& SystemClock();

}  // namespace varve
