#pragma once

// Rules of arithmetic that aggregations and range functions share.

#include <cmath>
#include <cstddef>
#include <optional>

namespace varve::query {

// A sum that carries what rounding took from it, so it hardly depends on the order of its terms.
struct CompensatedSum {
  double sum = 0;
  double error = 0;

  void Add(double value) {
    const double total = sum + value;
    const double taken = total - sum;
    error += (sum - (total - taken)) + (value - taken);
    sum = total;
  }
  void Add(const CompensatedSum& other) {
    Add(other.sum);
    error += other.error;
  }
  double total() const { return std::isfinite(error) ? sum + error : sum; }
};

// Terms scaled by this power of two keep their digits, and their sum cannot overflow.
inline constexpr double kOverflowGuard = 0x1p-64;

// The larger or the smaller of two values. It is NaN only if both are.
template <bool kMax>
double Extreme(double best, double value) {
  return (kMax ? value > best : value < best) || std::isnan(best) ? value : best;
}

inline bool Differs(double before, double after) {
  return before != after && !(std::isnan(before) && std::isnan(after));
}

// What any quantile function gives for a `q` outside [0, 1].
inline std::optional<double> QuantileOutOfRange(double q) {
  if (q >= 0 && q <= 1) return std::nullopt;
  return std::isnan(q) ? q : std::copysign(HUGE_VAL, q);
}

// Where a quantile lies among sorted values: between the one at `lower` and the next.
struct QuantileRank {
  // Requires: 0 <= q <= 1 and count > 0.
  QuantileRank(double q, size_t count) {
    const double rank = q * static_cast<double>(count - 1);
    lower = static_cast<size_t>(rank);
    upper = lower + 1 < count ? lower + 1 : lower;
    weight = rank - static_cast<double>(lower);
  }

  double Interpolate(double at_lower, double at_upper) const {
    return at_lower * (1 - weight) + at_upper * weight;
  }

  size_t lower;
  size_t upper;
  double weight;
};

}  // namespace varve::query
