#include "compression/kernels.h"

#include "compression/token_histogram.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "compression/kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace varve::compression::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// Arithmetic is done on unsigned lanes, where it wraps on every target.
using Wide = hn::ScalableTag<uint64_t>;
using Single = hn::CappedTag<uint64_t, 1>;

const uint64_t* Unsigned(const int64_t* words) { return reinterpret_cast<const uint64_t*>(words); }
uint64_t* Unsigned(int64_t* words) { return reinterpret_cast<uint64_t*>(words); }

// Calls body(d) with the widest lanes that `count` values fill.
template <typename Body>
HWY_INLINE auto WithLanes(size_t count, const Body& body) {
  return count >= hn::Lanes(Wide()) ? body(Wide()) : body(Single());
}

// Calls visit(i, fresh) for vectors that cover [0, count). The last overlaps the one before, which
// spares short blocks a scalar tail; `fresh` masks the lanes that were not yet visited.
template <typename D, typename Visit>
HWY_INLINE void Sweep(D d, size_t count, const Visit& visit) {
  const size_t lanes = hn::Lanes(d);
  size_t i = 0;
  for (; i + lanes <= count; i += lanes) visit(i, hn::FirstN(d, lanes));
  if (i < count) visit(count - lanes, hn::Not(hn::FirstN(d, i + lanes - count)));
}

// Stores compute(d, i) at out + i. That may read the very words that it replaces.
template <typename Compute>
HWY_INLINE void Generate(MutableWords out, const Compute compute) {
  if (out.empty()) return;
  WithLanes(out.size(), [=](auto d) HWY_ATTR {
    const size_t last = out.size() - hn::Lanes(d);
    const auto tail = compute(d, last);
    for (size_t i = 0; i < last; i += hn::Lanes(d)) {
      hn::StoreU(compute(d, i), d, Unsigned(out.data()) + i);
    }
    hn::StoreU(tail, d, Unsigned(out.data()) + last);
  });
}

template <typename D>
HWY_INLINE hn::Vec<D> At(D d, Words words, size_t i) {
  return hn::LoadU(d, reinterpret_cast<const hn::TFromD<D>*>(words.data()) + i);
}

// out[i] = function(d, in[i]).
template <typename Function>
HWY_INLINE void Map(Words in, int64_t* out, const Function function) {
  Generate({out, in.size()}, [=](auto d, size_t i) HWY_ATTR { return function(d, At(d, in, i)); });
}

template <typename D>
HWY_INLINE hn::Vec<D> SignFill(D d, hn::Vec<D> v) {
  return hn::BitCast(d, hn::BroadcastSignBit(hn::BitCast(hn::RebindToSigned<D>(), v)));
}

// The bits of the double nearest to each signed value: its logarithm in fixed point, roughly.
template <typename D>
HWY_INLINE hn::Vec<D> DoubleBits(D d, hn::Vec<D> v) {
  return hn::BitCast(
      d, hn::ConvertTo(hn::RebindToFloat<D>(), hn::BitCast(hn::RebindToSigned<D>(), v)));
}

// The difference of order kOrder that ends at each of values[i], values[i + 1] and so on.
template <size_t kOrder, typename D>
HWY_INLINE hn::Vec<D> DifferenceAt(D d, Words values, size_t i) {
  if constexpr (kOrder == 0) {
    return At(d, values, i);
  } else {
    return hn::Sub(DifferenceAt<kOrder - 1>(d, values, i),
                   DifferenceAt<kOrder - 1>(d, values, i - 1));
  }
}

template <size_t kOrder>
HWY_INLINE Range RangeOfOrder(Words values) {
  if (values.size() <= kOrder) return {};
  return WithLanes(values.size() - kOrder, [=](auto d) HWY_ATTR {
    const hn::RebindToSigned<decltype(d)> di;
    auto min = hn::Set(di, INT64_MAX);
    auto max = hn::Set(di, INT64_MIN);
    Sweep(d, values.size() - kOrder, [&](size_t i, auto) HWY_ATTR {
      const auto v = hn::BitCast(di, DifferenceAt<kOrder>(d, values, i + kOrder));
      min = hn::Min(min, v);
      max = hn::Max(max, v);
    });
    return Range{hn::GetLane(hn::MinOfLanes(di, min)), hn::GetLane(hn::MaxOfLanes(di, max))};
  });
}

Range FindRange(Words values) { return RangeOfOrder<0>(values); }

Survey TakeSurvey(Words values) {
  Survey survey{RangeOfOrder<0>(values)};
  if (survey[0].length() != 0) survey[1] = RangeOfOrder<1>(values);
  if (survey[1].length() != 0) survey[2] = RangeOfOrder<2>(values);
  return survey;
}

Spread FindSpread(Words values, int64_t centre) {
  constexpr int kFractionBits = 8;
  constexpr size_t kExponentOfHalf = 1022;
  return WithLanes(values.size(), [=](auto d) HWY_ATTR {
    const hn::RebindToFloat<decltype(d)> df;
    size_t hits = 0;
    auto sums = hn::Zero(d);
    Sweep(d, values.size(), [&](size_t i, auto fresh) HWY_ATTR {
      const auto offset = hn::Sub(At(d, values, i), hn::Set(d, centre));
      hits += hn::CountTrue(d, hn::And(fresh, hn::Eq(offset, hn::Zero(d))));
      const auto distance = hn::Abs(hn::BitCast(df, DoubleBits(d, offset)));
      const auto log = hn::BitCast(d, hn::Add(distance, hn::Set(df, 0.5)));
      sums = hn::Add(sums, hn::IfThenElseZero(fresh, hn::ShiftRight<52 - kFractionBits>(log)));
    });
    const uint64_t logs = hn::GetLane(hn::SumOfLanes(d, sums));
    return Spread{hits, (logs >> kFractionBits) - values.size() * kExponentOfHalf};
  });
}

uint64_t AnyBits(Words values) {
  uint64_t bits = 0;
  for (const int64_t value : values) bits |= value;
  return bits;
}

size_t CountBelow(Words values, int64_t limit) {
  size_t count = 0;
  for (const int64_t value : values) count += value < limit;
  return count;
}

void Difference(Words values, size_t order, int64_t* out) {
  Generate({out, values.size() - order}, [=](auto d, size_t i) HWY_ATTR {
    return order == 1 ? DifferenceAt<1>(d, values, i + 1) : DifferenceAt<2>(d, values, i + 2);
  });
}

// Adds to each lane the one `distance` below it, if there is one.
template <typename D>
HWY_INLINE hn::Vec<D> AddLower(D d, hn::Vec<D> v, uint64_t distance) {
  if (distance >= hn::MaxLanes(d)) return v;
  const auto lane = hn::Iota(d, 0);
  const auto has_lower = hn::Gt(lane, hn::Set(d, distance - 1));
  const auto lower = hn::IfThenElseZero(has_lower, hn::Sub(lane, hn::Set(d, distance)));
  return hn::Add(
      v, hn::IfThenElseZero(has_lower, hn::TableLookupLanes(v, hn::IndicesFromVec(d, lower))));
}

void Accumulate(MutableWords values, int64_t start) {
  const hn::CappedTag<uint64_t, 8> d;
  const size_t lanes = hn::Lanes(d);
  size_t i = 0;
  if (lanes >= 4) {  // Narrower vectors lose to the plain loop.
    const auto last = hn::IndicesFromVec(d, hn::Set(d, lanes - 1));
    auto carry = hn::Set(d, start);
    for (; i + lanes <= values.size(); i += lanes) {
      const auto sums = AddLower(d, AddLower(d, AddLower(d, At(d, values, i), 1), 2), 4);
      hn::StoreU(hn::Add(sums, carry), d, Unsigned(values.data()) + i);
      carry = hn::Add(carry, hn::TableLookupLanes(sums, last));
    }
    start = static_cast<int64_t>(hn::GetLane(carry));
  }
  for (; i < values.size(); ++i) values[i] = start = WrappingAdd(start, values[i]);
}

void FillLine(MutableWords out, int64_t start, int64_t step) {
  Generate(out, [=](auto d, size_t i) HWY_ATTR {
    const auto steps = hn::Mul(hn::Iota(d, 0), hn::Set(d, step));
    return hn::Add(steps, hn::Set(d, start + i * static_cast<uint64_t>(step)));
  });
}

void AddAll(MutableWords values, const int64_t* addends) {
  Generate(values, [=](auto d, size_t i) HWY_ATTR {
    return hn::Add(At(d, values, i), hn::LoadU(d, Unsigned(addends) + i));
  });
}

void Scale(MutableWords values, int64_t factor, int64_t offset) {
  Map(values, values.data(), [=](auto d, auto v) HWY_ATTR {
    return hn::Add(hn::Mul(v, hn::Set(d, factor)), hn::Set(d, offset));
  });
}

// Exact division is a shift and a product with the inverse of the factor's odd part modulo 2^64.
// Anything but a multiple loses bits to the shift, or gives a quotient too large to be true.
bool Unscale(Words values, int64_t factor, int64_t offset, int64_t* out) {
  const int zeros = std::countr_zero(static_cast<uint64_t>(factor));
  const uint64_t odd = factor >> zeros;
  uint64_t inverse = odd;  // Right in 3 bits, and each of Newton's steps doubles that.
  for (int step = 0; step < 5; ++step) inverse *= 2 - odd * inverse;
  const uint64_t largest = INT64_MAX / factor;

  return WithLanes(values.size(), [=](auto d) HWY_ATTR {
    const hn::RebindToSigned<decltype(d)> di;
    auto faults = hn::Zero(d);
    Sweep(d, values.size(), [&](size_t i, auto) HWY_ATTR {
      const auto multiple = hn::Sub(At(d, values, i), hn::Set(d, offset));
      const auto shifted = hn::BitCast(d, hn::ShiftRightSame(hn::BitCast(di, multiple), zeros));
      const auto quotient = hn::Mul(shifted, hn::Set(d, inverse));
      hn::StoreU(quotient, d, Unsigned(out) + i);
      const auto too_large =
          hn::Gt(hn::Add(quotient, hn::Set(d, largest)), hn::Set(d, 2 * largest));
      const auto lost = hn::And(multiple, hn::Set(d, LowBits(UINT64_MAX, zeros)));
      faults = hn::Or(faults, hn::Or(lost, hn::VecFromMask(d, too_large)));
    });
    return hn::AllTrue(d, hn::Eq(faults, hn::Zero(d)));
  });
}

// Joins kGroup fields before each write, since the writes wait on one another.
template <size_t kGroup>
HWY_INLINE void PackGroups(Words& values, int64_t base, unsigned width, BitWriter& writer) {
  if (width * kGroup > kMaxPackedWidth) return;
  for (; values.size() >= kGroup; values = values.subspan(kGroup)) {
    uint64_t group = 0;
    for (size_t i = kGroup; i-- > 0;) {
      group = group << width | LowBits(WrappingSub(values[i], base), width);
    }
    writer.Put(group, width * kGroup);
  }
}

void Pack(Words values, int64_t base, unsigned width, Bytes& out) {
  if (width == 0) return;
  BitWriter writer(out, BytesForBits(values.size() * width));
  PackGroups<4>(values, base, width, writer);
  PackGroups<2>(values, base, width, writer);
  PackGroups<1>(values, base, width, writer);
  writer.Finish();
}

bool Unpack(WireReader& in, int64_t base, unsigned width, MutableWords out) {
  if (width == 0) {
    FillLine(out, base, 0);
    return in.ok();
  }
  BitReader reader(in, BytesForBits(out.size() * width));
  const Wide d;
  const size_t lanes = hn::Lanes(d);
  size_t i = 0;
  if (lanes >= 4) {  // Narrower vectors lose to the plain loop.
    const auto starts = hn::Mul(hn::Iota(d, 0), hn::Set(d, width));
    const auto mask = hn::Set(d, LowBits(UINT64_MAX, width));
    for (; i + lanes <= out.size(); i += lanes, reader.Skip(lanes * width)) {
      // Each lane takes the word that its field starts in, and the next.
      const auto start = hn::Add(starts, hn::Set(d, reader.bit()));
      const auto word = hn::IndicesFromVec(d, hn::ShiftRight<6>(start));
      const auto* source = reinterpret_cast<const uint64_t*>(reader.byte());
      const auto low = hn::TableLookupLanes(hn::LoadU(d, source), word);
      const auto high = hn::TableLookupLanes(hn::LoadU(d, source + 1), word);
      const auto field = hn::Or(hn::Shr(low, hn::And(start, hn::Set(d, 63))),
                                hn::Shl(hn::Add(high, high), hn::AndNot(start, hn::Set(d, 63))));
      hn::StoreU(hn::Add(hn::And(field, mask), hn::Set(d, base)), d, Unsigned(out.data()) + i);
    }
  }
  for (; i < out.size(); ++i) out[i] = WrappingAdd(base, static_cast<int64_t>(reader.Get(width)));
  return reader.Finish(in);
}

template <typename D>
HWY_INLINE hn::Vec<D> DecimalValue(D df, hn::Vec<D> integer, DecimalScale scale) {
  if (scale.power == 1) return integer;
  const auto quotient = hn::Div(integer, hn::Set(df, scale.power));
  if (!scale.single) return quotient;
  return hn::PromoteTo(df, hn::DemoteTo(hn::Rebind<float, D>(), quotient));
}

DecimalFit ToDecimals(std::span<const double> values, DecimalScale scale, double limit,
                      int64_t* integers, int64_t* corrections) {
  return WithLanes(values.size(), [=](auto d) HWY_ATTR {
    const hn::RebindToFloat<decltype(d)> df;
    const hn::RebindToSigned<decltype(d)> di;
    DecimalFit fit{};
    Sweep(d, values.size(), [=, &fit](size_t i, auto fresh) HWY_ATTR {
      const auto value = hn::LoadU(df, values.data() + i);
      const auto scaled = hn::Mul(value, hn::Set(df, scale.power));
      const auto fits = hn::Lt(hn::Abs(scaled), hn::Set(df, limit));
      // Adding zero turns -0 into the +0 that the decoder will see.
      const auto integer = hn::Add(hn::Round(hn::IfThenElseZero(fits, scaled)), hn::Zero(df));
      hn::StoreU(hn::ConvertTo(di, integer), di, integers + i);
      const auto correction =
          hn::Sub(hn::BitCast(d, value), hn::BitCast(d, DecimalValue(df, integer, scale)));
      hn::StoreU(correction, d, Unsigned(corrections) + i);
      const auto counted = hn::IfThenElseZero(fresh, correction);
      fit.inexact += hn::CountTrue(d, hn::Ne(counted, hn::Zero(d)));
      fit.misses += hn::CountTrue(
          d, hn::Gt(hn::Add(counted, hn::Set(d, kNearUlps)), hn::Set(d, 2 * kNearUlps)));
    });
    return fit;
  });
}

void FromDecimals(MutableWords values, DecimalScale scale) {
  Map(values, values.data(), [=](auto d, auto v) HWY_ATTR {
    const hn::RebindToFloat<decltype(d)> df;
    return hn::BitCast(d, DecimalValue(df, hn::BitCast(df, DoubleBits(d, v)), scale));
  });
}

void FoldFloats(Words floats, unsigned shift, int64_t* out) {
  Map(floats, out, [=](auto, auto v) HWY_ATTR {
    return hn::Or(hn::ShiftRightSame(hn::Add(v, v), shift), hn::ShiftRight<63>(v));
  });
}

void UnfoldFloats(MutableWords values, unsigned shift) {
  Map(values, values.data(), [=](auto, auto v) HWY_ATTR {
    return hn::Or(hn::ShiftLeftSame(hn::ShiftRight<1>(v), shift), hn::ShiftLeft<63>(v));
  });
}

void Tokenize(Words values, int64_t centre, unsigned shift, uint8_t* tokens) {
  // A double's exponent and first fraction bit count half-octaves, as the tokens do.
  constexpr uint64_t kFirstBucket = std::bit_cast<uint64_t>(double{kExactTokens}) >> 51;
  WithLanes(values.size(), [=](auto d) HWY_ATTR {
    const hn::Rebind<uint8_t, decltype(d)> bytes;
    Sweep(d, values.size(), [=](size_t i, auto) HWY_ATTR {
      const auto offset = hn::Sub(At(d, values, i), hn::Set(d, centre));
      const auto sign = SignFill(d, offset);
      const auto distance = hn::ShiftRightSame(hn::Xor(offset, sign), shift);
      // With a zero bit a little below the top, rounding cannot carry into the next bucket.
      const auto log = DoubleBits(d, hn::AndNot(hn::ShiftRight<8>(distance), distance));
      const auto bucket = hn::Sub(hn::ShiftRight<51>(log), hn::Set(d, kFirstBucket - kExactTokens));
      const auto rank =
          hn::IfThenElse(hn::Lt(distance, hn::Set(d, kExactTokens)), distance, bucket);
      const auto token = hn::Add(hn::Xor(rank, sign), hn::Set(d, kZeroToken));
      hn::StoreU(hn::TruncateTo(bytes, token), bytes, tokens + i);
    });
  });
}

void AddTokens(MutableWords values, const uint8_t* tokens, unsigned shift) {
  Generate(values, [=](auto d, size_t i) HWY_ATTR {
    const hn::Rebind<uint8_t, decltype(d)> bytes;
    const hn::Rebind<uint32_t, decltype(d)> halves;
    const auto token = hn::PromoteTo(d, hn::PromoteTo(halves, hn::LoadU(bytes, tokens + i)));
    return hn::Add(At(d, values, i),
                   hn::ShiftLeftSame(hn::Sub(token, hn::Set(d, kZeroToken)), shift));
  });
}

const Kernels* TargetKernels() {
  static constexpr Kernels kKernels{
      .range = FindRange,
      .survey = TakeSurvey,
      .spread = FindSpread,
      .any_bits = AnyBits,
      .count_below = CountBelow,
      .difference = Difference,
      .accumulate = Accumulate,
      .fill_line = FillLine,
      .add = AddAll,
      .scale = Scale,
      .unscale = Unscale,
      .pack = Pack,
      .unpack = Unpack,
      .to_decimals = ToDecimals,
      .from_decimals = FromDecimals,
      .fold_floats = FoldFloats,
      .unfold_floats = UnfoldFloats,
      .tokenize = Tokenize,
      .add_tokens = AddTokens,
  };
  return &kKernels;
}

}  // namespace
}  // namespace varve::compression::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace varve::compression {

HWY_EXPORT(TargetKernels);

const Kernels* DispatchKernels() { return HWY_DYNAMIC_DISPATCH(TargetKernels)(); }

}  // namespace varve::compression
#endif
