#pragma once

// Estimates from a classic histogram at one moment.

#include <span>

namespace varve::query {

struct Bucket {
  double upper_bound;
  double count;  // Of the observations up to the bound.
};

// All take buckets whose bounds rise strictly and end with +Inf.

// Raises each count that lies below an earlier one. Returns whether any differed by more than
// rounding can explain.
bool ForceMonotonic(std::span<Bucket> buckets);

// Requires: 0 <= q <= 1, and the counts are monotonic.
double BucketQuantile(double q, std::span<const Bucket> buckets);

// The share of the observations that lie between two values.
double BucketFraction(double lower, double upper, std::span<const Bucket> buckets);

}  // namespace varve::query
