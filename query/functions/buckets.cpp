#include "query/functions/buckets.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace varve::query {
namespace {

bool DifferByRounding(double a, double b) {
  constexpr double kTolerance = 1e-12;
  const double size = std::clamp(std::abs(a) + std::abs(b), std::numeric_limits<double>::min(),
                                 std::numeric_limits<double>::max());
  return std::abs(a - b) / size < kTolerance;
}

// The first bucket starts at 0, unless it ends there or below.
double LowerBoundOf(std::span<const Bucket> buckets, size_t index) {
  if (index != 0) return buckets[index - 1].upper_bound;
  return buckets[0].upper_bound > 0 ? 0 : -HUGE_VAL;
}

// How many observations lie up to `value`, if they are spread evenly within each bucket. Those of
// an unbounded bucket lie at infinity.
double RankOf(double value, std::span<const Bucket> buckets) {
  double rank = 0;
  for (size_t i = 0; i < buckets.size(); ++i) {
    const double lower = LowerBoundOf(buckets, i);
    const auto [upper, count] = buckets[i];
    if (value <= lower) break;
    if (value < upper && !std::isinf(lower)) {
      return rank + (count - rank) * (value - lower) / (upper - lower);
    }
    rank = count;
  }
  return rank;
}

}  // namespace

bool ForceMonotonic(std::span<Bucket> buckets) {
  bool forced = false;
  for (size_t i = 1; i < buckets.size(); ++i) {
    const double before = buckets[i - 1].count;
    double& count = buckets[i].count;
    if (DifferByRounding(before, count)) {
      count = before;
    } else if (count < before) {
      count = before;
      forced = true;
    }
  }
  return forced;
}

double BucketQuantile(double q, std::span<const Bucket> buckets) {
  const double total = buckets.back().count;
  if (buckets.size() < 2 || total == 0) return NAN;
  const double rank = q * total;
  const std::span<const Bucket> bounded = buckets.first(buckets.size() - 1);
  const size_t index =
      std::ranges::find_if(bounded, [&](const Bucket& bucket) { return bucket.count >= rank; }) -
      bounded.begin();
  if (index == bounded.size()) return bounded.back().upper_bound;
  const double lower = LowerBoundOf(buckets, index);
  const auto [upper, count] = buckets[index];
  if (index == 0 && upper <= 0) return upper;
  const double below = index == 0 ? 0 : buckets[index - 1].count;
  return lower + (upper - lower) * ((rank - below) / (count - below));
}

double BucketFraction(double lower, double upper, std::span<const Bucket> buckets) {
  const double total = buckets.back().count;
  if (total == 0 || std::isnan(lower) || std::isnan(upper)) return NAN;
  if (lower >= upper) return 0;
  return (std::min(RankOf(upper, buckets), total) - std::min(RankOf(lower, buckets), total)) /
         total;
}

}  // namespace varve::query
