#pragma once

// Vector loops over the values of samples.

#include <cstdint>
#include <span>

#include "query/kernels/arithmetic.h"
#include "query/runtime/memory.h"

namespace varve::query {

// Below this many values, a plain loop at the caller is faster than SumOf or ExtremeOf.
inline constexpr size_t kMinVectorRun = 24;

CompensatedSum SumOf(std::span<const double> values);
// By the rule of Extreme.
double ExtremeOf(std::span<const double> values, bool max);

// Writes each value as high + low, such that no sum of highs, and no sum of lows, is ever rounded.
// Returns false if the values are not all finite, or differ too much in size.
bool SplitForExactSums(std::span<const double> values, double* high, double* low);

// Writes each index whose value is below the one before, and returns how many there are.
// Requires: `drops` has room for values.size().
size_t FindDrops(std::span<const double> values, uint32_t* drops);

// For each step, what extrapolating a change over its window needs. All in seconds.
struct Extrapolation {
  double* sampled;   // From the first sample to the last. kAbsent if there are under two.
  double* to_start;  // How far to extend before the first.
  double* to_end;    // How far to extend after the last.
  double divisor;
};

// Completes an Extrapolation that holds the plain distances, in nanoseconds. `intervals` is one
// less than each window's number of samples.
void MeasureExtrapolation(const Extrapolation& by, std::span<const double> intervals);

// Scales `changes` up to their windows. With `counter_firsts`, the value of each window's first
// sample, it never extends a counter back to below zero.
void Extrapolate(const Extrapolation& by, const double* counter_firsts, std::span<double> changes);

// Finds quantiles without sorting. NaN ranks lowest. For one thread.
class QuantileFinder {
 public:
  explicit QuantileFinder(MemoryCount& memory) : scratch_(memory) {}

  // Requires: `values` is not empty.
  double Find(double q, std::span<const double> values);

 private:
  Array<double> scratch_;
};

}  // namespace varve::query
