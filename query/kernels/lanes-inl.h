// What the vector kernels share. Highway includes this once for each target, so the guard toggles.

#if defined(VARVE_QUERY_KERNELS_LANES_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef VARVE_QUERY_KERNELS_LANES_INL_H_
#undef VARVE_QUERY_KERNELS_LANES_INL_H_
#else
#define VARVE_QUERY_KERNELS_LANES_INL_H_
#endif

#include <hwy/highway.h>

#include "query/answer.h"

HWY_BEFORE_NAMESPACE();
namespace varve::query::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Wide = hn::ScalableTag<double>;

// Calls body(lanes, index) for each whole vector of [0, count), then for the rest one by one.
template <typename Body>
HWY_INLINE void ForLanes(size_t count, const Body body) {
  const size_t lanes = hn::Lanes(Wide());
  size_t i = 0;
  for (; i + lanes <= count; i += lanes) body(Wide(), i);
  for (; i < count; ++i) body(hn::CappedTag<double, 1>(), i);
}

template <typename D>
HWY_INLINE hn::Vec<D> Absent(D d) {
  return hn::BitCast(d, hn::Set(hn::RebindToUnsigned<D>(), kAbsentBits));
}

template <typename D>
HWY_INLINE auto AreAbsent(D d, hn::Vec<D> values) {
  const hn::RebindToUnsigned<D> bits;
  return hn::RebindMask(d, hn::Eq(hn::BitCast(bits, values), hn::Set(bits, kAbsentBits)));
}

// CompensatedSum::Add in every lane.
template <typename V>
HWY_INLINE void AddCompensated(V value, V& sum, V& error) {
  const V total = hn::Add(sum, value);
  const V taken = hn::Sub(total, sum);
  error = hn::Add(error, hn::Add(hn::Sub(sum, hn::Sub(total, taken)), hn::Sub(value, taken)));
  sum = total;
}

// Where `value` should replace `best`. Anything replaces a NaN.
template <bool kMax, typename V>
HWY_INLINE auto Beats(V value, V best) {
  return hn::Or(kMax ? hn::Gt(value, best) : hn::Lt(value, best), hn::IsNaN(best));
}

}  // namespace varve::query::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
