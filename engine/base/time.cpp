#include "engine/base/time.h"

#include <ctime>
#include <numeric>

namespace varve {
namespace {

class MachineClock final : public Clock {
 public:
  Timestamp Now() const override { return Read(CLOCK_REALTIME); }
  // Unlike the steady clock, this one runs on while the machine sleeps.
  int64_t Uptime() const override { return Read(CLOCK_BOOTTIME); }

 private:
  static int64_t Read(clockid_t clock) {
    timespec time{};
    clock_gettime(clock, &time);
    return time.tv_sec * kNanosPerSecond + time.tv_nsec;
  }
};

}  // namespace

TimeRange WidenToBuckets(TimeRange range, int64_t width) {
  if (range.empty()) return range;
  const Timestamp edge = FloorTo(Saturate(WideTime{range.first} - 1), width);
  return {edge == kMinTimestamp ? edge : edge + 1, CeilTo(range.last, width)};
}

TimeRange NarrowToBuckets(TimeRange range, int64_t width) {
  if (range.first != kMinTimestamp)
    range.first = Saturate(WideTime{CeilTo(range.first - 1, width)} + 1);
  if (range.last != kMaxTimestamp) range.last = FloorTo(range.last, width);
  return range;
}

int64_t CommonMultiple(int64_t a, int64_t b) {
  return a == 0 || b == 0 ? a + b : Saturate(WideTime{a / std::gcd(a, b)} * b);
}

bool WindowGrid::Separates(Timestamp earlier, Timestamp later) const {
  for (WideTime edge : {first_end, first_end - length_ns}) {
    if (edge < earlier && stride_ns != 0) {
      edge += (earlier - edge + stride_ns - 1) / stride_ns * stride_ns;
    }
    if (earlier <= edge && edge < later) return true;
  }
  return false;
}

const Clock& SystemClock() {
  static const MachineClock clock;
  return clock;
}

}  // namespace varve
