#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "engine/base/time.h"
#include "server/protocol/precision.h"

namespace varve::server::line {

// Turns timestamps of one precision into nanoseconds.
class TimeScale {
 public:
  explicit TimeScale(Precision precision)
      : automatic_(precision == Precision::kAuto), unit_(kUnits[static_cast<size_t>(precision)]) {}

  std::string_view name() const { return unit_.name; }

  // Rounds towards zero, to a whole unit.
  Timestamp Truncate(Timestamp time) const { return time - time % unit_.nanos; }

  // In nanoseconds.
  int64_t UnitOf(int64_t written) const { return automatic_ ? Guess(written) : unit_.nanos; }

  // Returns false if the time is out of range.
  bool Scale(int64_t written, Timestamp& time) const {
    return !__builtin_mul_overflow(written, UnitOf(written), &time);
  }

 private:
  struct Unit {
    std::string_view name;
    int64_t nanos;
  };
  // In the order of Precision.
  static constexpr auto kUnits = std::to_array<Unit>({{"ns", 1},
                                                      {"us", 1'000},
                                                      {"ms", kNanosPerMilli},
                                                      {"s", kNanosPerSecond},
                                                      {"m", 60 * kNanosPerSecond},
                                                      {"h", 3'600 * kNanosPerSecond},
                                                      {"auto", 1}});

  // The coarsest unit, from seconds down, that puts the time within 5e9 seconds of 1970.
  static int64_t Guess(int64_t written) {
    const auto is_below = [&](int64_t bound) { return -bound < written && written < bound; };
    if (!is_below(5'000'000'000'000'000)) return 1;
    if (!is_below(5'000'000'000'000)) return 1'000;
    return is_below(5'000'000'000) ? kNanosPerSecond : kNanosPerMilli;
  }

  bool automatic_;
  Unit unit_;
};

}  // namespace varve::server::line
