#include "query/kernels/samples.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "query/kernels/samples.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "query/kernels/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace varve::query::HWY_NAMESPACE {
namespace {

// At most 8 lanes, so that arrays which take a whole vector have a known size.
using Capped = hn::CappedTag<double, 8>;

CompensatedSum SumOf(std::span<const double> values) {
  const Capped d;
  const size_t lanes = hn::Lanes(d);
  auto sum = hn::Zero(d);
  auto error = hn::Zero(d);
  size_t i = 0;
  for (; i + lanes <= values.size(); i += lanes) {
    AddCompensated(hn::LoadU(d, &values[i]), sum, error);
  }
  double sums[8];
  hn::StoreU(sum, d, sums);
  CompensatedSum total{0, hn::GetLane(hn::SumOfLanes(d, error))};
  for (size_t lane = 0; lane < lanes; ++lane) total.Add(sums[lane]);
  for (; i < values.size(); ++i) total.Add(values[i]);
  return total;
}

template <bool kMax>
HWY_INLINE double ExtremeOfKind(std::span<const double> values) {
  const Capped d;
  const size_t lanes = hn::Lanes(d);
  auto best = hn::NaN(d);
  size_t i = 0;
  for (; i + lanes <= values.size(); i += lanes) {
    const auto value = hn::LoadU(d, &values[i]);
    best = hn::IfThenElse(Beats<kMax>(value, best), value, best);
  }
  double bests[8];
  hn::StoreU(best, d, bests);
  double result = bests[0];
  for (size_t lane = 1; lane < lanes; ++lane) result = Extreme<kMax>(result, bests[lane]);
  for (; i < values.size(); ++i) result = Extreme<kMax>(result, values[i]);
  return result;
}

double ExtremeOf(std::span<const double> values, bool max) {
  return max ? ExtremeOfKind<true>(values) : ExtremeOfKind<false>(values);
}

bool SplitForExactSums(std::span<const double> values, double* high, double* low) {
  const double largest = std::max(ExtremeOfKind<true>(values), -ExtremeOfKind<false>(values));
  if (!std::isfinite(largest)) return false;
  // Adding and subtracting a large number rounds to a multiple of its last digit. This one is large
  // enough that all parts so rounded add up within the 53 digits from there.
  const int headroom = std::bit_width(values.size()) + 2;
  const double coarse = std::ldexp(1.5, (largest == 0 ? 0 : std::ilogb(largest)) + headroom);
  const double fine = std::ldexp(coarse, headroom - 53);
  bool exact = true;
  ForLanes(values.size(), [=, &exact](auto d, size_t i) HWY_ATTR {
    const auto round = [=](auto value, double shift) HWY_ATTR {
      return hn::Sub(hn::Add(value, hn::Set(d, shift)), hn::Set(d, shift));
    };
    const auto value = hn::LoadU(d, &values[i]);
    const auto rounded = round(value, coarse);
    const auto rest = hn::Sub(value, rounded);
    exact &= hn::AllTrue(d, hn::Eq(round(rest, fine), rest));
    hn::StoreU(rounded, d, high + i);
    hn::StoreU(rest, d, low + i);
  });
  return exact;
}

size_t FindDrops(std::span<const double> values, uint32_t* drops) {
  if (values.empty()) return 0;
  size_t count = 0;
  ForLanes(values.size() - 1, [=, &count](auto d, size_t i) HWY_ATTR {
    if (hn::AllFalse(d, hn::Lt(hn::LoadU(d, &values[i + 1]), hn::LoadU(d, &values[i])))) return;
    for (size_t next = i + 1; next <= i + hn::Lanes(d); ++next) {
      drops[count] = next;
      count += values[next] < values[next - 1];
    }
  });
  return count;
}

void MeasureExtrapolation(const Extrapolation& by, std::span<const double> intervals) {
  ForLanes(intervals.size(), [=](auto d, size_t i) HWY_ATTR {
    const auto seconds = [=](const double* nanoseconds) HWY_ATTR {
      return hn::Div(hn::LoadU(d, nanoseconds + i), hn::Set(d, 1e9));
    };
    const auto count = hn::LoadU(d, &intervals[i]);
    const auto sampled = seconds(by.sampled);
    const auto interval = hn::Div(sampled, count);
    // A gap well over the usual interval means that the series starts or ends in the window.
    for (double* const gaps : {by.to_start, by.to_end}) {
      const auto gap = seconds(gaps);
      const auto ends = hn::Ge(gap, hn::Mul(interval, hn::Set(d, 1.1)));
      hn::StoreU(hn::IfThenElse(ends, hn::Mul(interval, hn::Set(d, 0.5)), gap), d, gaps + i);
    }
    hn::StoreU(hn::IfThenElse(hn::Gt(count, hn::Zero(d)), sampled, Absent(d)), d, by.sampled + i);
  });
}

void Extrapolate(const Extrapolation& by, const double* counter_firsts, std::span<double> changes) {
  ForLanes(changes.size(), [=](auto d, size_t i) HWY_ATTR {
    const auto change = hn::LoadU(d, &changes[i]);
    const auto sampled = hn::LoadU(d, by.sampled + i);
    auto to_start = hn::LoadU(d, by.to_start + i);
    if (counter_firsts != nullptr) {
      const auto first = hn::LoadU(d, counter_firsts + i);
      const auto to_zero = hn::Mul(sampled, hn::Div(first, change));
      const auto rising = hn::And(hn::Gt(change, hn::Zero(d)), hn::Ge(first, hn::Zero(d)));
      to_start = hn::IfThenElse(hn::And(rising, hn::Lt(to_zero, to_start)), to_zero, to_start);
    }
    const auto extended = hn::Add(hn::Add(sampled, to_start), hn::LoadU(d, by.to_end + i));
    const auto factor = hn::Div(hn::Div(extended, sampled), hn::Set(d, by.divisor));
    hn::StoreU(hn::IfThenElse(AreAbsent(d, sampled), Absent(d), hn::Mul(change, factor)), d,
               &changes[i]);
  });
}

// For each mask of lanes, the lanes that it has set.
constexpr auto kSetLanes = [] {
  std::array<std::array<int64_t, 8>, 256> table{};
  for (size_t mask = 0; mask < table.size(); ++mask) {
    size_t count = 0;
    for (int lane = 0; lane < 8; ++lane) {
      if ((mask >> lane & 1) != 0) table[mask][count++] = lane;
    }
  }
  return table;
}();

// Stores a whole vector that starts with the chosen values, and counts them. Highway's Compress
// does this too, but GCC copies its table to the stack on every call, which makes it many times
// slower.
template <typename Mask>
HWY_INLINE size_t StoreChosen(hn::Vec<Capped> values, Mask chosen, double* out) {
  const Capped d;
  uint8_t bits[8] = {};
  hn::StoreMaskBits(d, chosen, bits);
  hn::StoreU(hn::TableLookupLanes(values, hn::SetTableIndices(d, kSetLanes[bits[0]].data())), d,
             out);
  return hwy::PopCount(bits[0]);
}

// Copies the values below `pivot`, or NaN, to `low` and those above it to `high`, and counts both.
// `low` may be where the values are.
HWY_INLINE std::array<size_t, 2> Partition(std::span<const double> values, double pivot,
                                           double* low, double* high) {
  const Capped d;
  const auto pivots = hn::Set(d, pivot);
  size_t lows = 0;
  size_t highs = 0;
  size_t i = 0;
  for (; i + hn::Lanes(d) <= values.size(); i += hn::Lanes(d)) {
    const auto value = hn::LoadU(d, &values[i]);
    lows += StoreChosen(value, hn::Not(hn::Ge(value, pivots)), low + lows);
    highs += StoreChosen(value, hn::Gt(value, pivots), high + highs);
  }
  for (; i < values.size(); ++i) {
    const double value = values[i];
    low[lows] = high[highs] = value;
    lows += !(value >= pivot);
    highs += value > pivot;
  }
  return {lows, highs};
}

// A number that likely ranks near `wanted` among `values`, or NaN if they hold none.
HWY_INLINE double ChoosePivot(std::span<const double> values, size_t wanted, uint64_t& random) {
  const auto draw = [&] {
    random = random * 6364136223846793005 + 1442695040888963407;
    return values[(random >> 32) * values.size() >> 32];
  };
  const double a = draw();
  const double b = draw();
  const double c = draw();
  const double low = std::min(a, b);
  const double high = std::max(a, b);
  const double sorted[] = {std::min(low, c), std::max(low, std::min(high, c)), std::max(high, c)};
  const double pivot = sorted[(4 * wanted >= values.size()) + (4 * wanted >= 3 * values.size())];
  return std::isnan(pivot) ? ExtremeOfKind<false>(values) : pivot;
}

// Quickselect. `scratch` has room for twice the values.
double FindQuantile(std::span<const double> values, QuantileRank rank, double* scratch) {
  double* low = scratch;
  double* high = scratch + values.size();
  size_t wanted = rank.lower;
  double ceiling = 0;  // The smallest value above those that are left.
  bool has_ceiling = false;
  uint64_t random = values.size();
  while (true) {
    const double pivot = ChoosePivot(values, wanted, random);
    if (std::isnan(pivot)) return pivot;
    const auto [lows, highs] = Partition(values, pivot, low, high);
    const size_t not_above = values.size() - highs;
    if (wanted < lows) {
      values = {low, lows};
      ceiling = pivot;
      has_ceiling = true;
    } else if (wanted >= not_above) {
      wanted -= not_above;
      values = {high, highs};
      std::swap(low, high);
    } else if (wanted + 1 < not_above) {
      return rank.Interpolate(pivot, pivot);
    } else if (highs != 0) {
      return rank.Interpolate(pivot, ExtremeOfKind<false>({high, highs}));
    } else {
      return rank.Interpolate(pivot, has_ceiling ? ceiling : pivot);
    }
  }
}

}  // namespace
}  // namespace varve::query::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace varve::query {

HWY_EXPORT(SumOf);
CompensatedSum SumOf(std::span<const double> values) { return HWY_DYNAMIC_DISPATCH(SumOf)(values); }

HWY_EXPORT(ExtremeOf);
double ExtremeOf(std::span<const double> values, bool max) {
  return HWY_DYNAMIC_DISPATCH(ExtremeOf)(values, max);
}

HWY_EXPORT(SplitForExactSums);
bool SplitForExactSums(std::span<const double> values, double* high, double* low) {
  return HWY_DYNAMIC_DISPATCH(SplitForExactSums)(values, high, low);
}

HWY_EXPORT(FindDrops);
size_t FindDrops(std::span<const double> values, uint32_t* drops) {
  return HWY_DYNAMIC_DISPATCH(FindDrops)(values, drops);
}

HWY_EXPORT(MeasureExtrapolation);
void MeasureExtrapolation(const Extrapolation& by, std::span<const double> intervals) {
  HWY_DYNAMIC_DISPATCH(MeasureExtrapolation)(by, intervals);
}

HWY_EXPORT(Extrapolate);
void Extrapolate(const Extrapolation& by, const double* counter_firsts, std::span<double> changes) {
  HWY_DYNAMIC_DISPATCH(Extrapolate)(by, counter_firsts, changes);
}

HWY_EXPORT(FindQuantile);
double QuantileFinder::Find(double q, std::span<const double> values) {
  if (const std::optional<double> result = QuantileOutOfRange(q)) return *result;
  scratch_.resize(2 * values.size());
  const QuantileRank rank(q, values.size());
  return HWY_DYNAMIC_DISPATCH(FindQuantile)(values, rank, scratch_.data());
}

}  // namespace varve::query
#endif
