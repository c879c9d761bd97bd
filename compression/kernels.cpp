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

// Calls body(lanes, begin, end) for the whole vectors of [0, count), then for the rest one by one.
template <typename Body>
HWY_INLINE void InRuns(size_t count, const Body& body) {
  const size_t whole = count - count % hn::Lanes(Wide());
  if (whole != 0) body(Wide(), size_t{0}, whole);
  if (whole != count) body(Single(), whole, count);
}

// out[i] = function(lanes, in[i]).
template <typename Function>
HWY_INLINE void Map(Words in, int64_t* out, const Function function) {
  InRuns(in.size(), [=](auto d, size_t begin, size_t end) HWY_ATTR {
    for (size_t i = begin; i < end; i += hn::Lanes(d)) {
      hn::StoreU(function(d, hn::LoadU(d, Unsigned(in.data()) + i)), d, Unsigned(out) + i);
    }
  });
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

Range FindRange(Words values) {
  Range range{values[0], values[0]};
  InRuns(values.size(), [&](auto d, size_t begin, size_t end) HWY_ATTR {
    const hn::RebindToSigned<decltype(d)> di;
    auto min = hn::Set(di, range.min);
    auto max = hn::Set(di, range.max);
    for (size_t i = begin; i < end; i += hn::Lanes(d)) {
      const auto v = hn::LoadU(di, values.data() + i);
      min = hn::Min(min, v);
      max = hn::Max(max, v);
    }
    range = {hn::GetLane(hn::MinOfLanes(di, min)), hn::GetLane(hn::MaxOfLanes(di, max))};
  });
  return range;
}

Spread FindSpread(Words values, int64_t centre) {
  constexpr int kFractionBits = 8;
  size_t hits = 0;
  uint64_t logs = 0;
  InRuns(values.size(), [&](auto d, size_t begin, size_t end) HWY_ATTR {
    const hn::RebindToFloat<decltype(d)> df;
    auto sum = hn::Zero(d);
    for (size_t i = begin; i < end; i += hn::Lanes(d)) {
      const auto offset = hn::Sub(hn::LoadU(d, Unsigned(values.data()) + i), hn::Set(d, centre));
      hits += hn::CountTrue(d, hn::Eq(offset, hn::Zero(d)));
      const auto distance = hn::Abs(hn::BitCast(df, DoubleBits(d, offset)));
      const auto log = hn::BitCast(d, hn::Add(distance, hn::Set(df, 0.5)));
      sum = hn::Add(sum, hn::ShiftRight<52 - kFractionBits>(log));
    }
    logs += hn::GetLane(hn::SumOfLanes(d, sum));
  });
  constexpr size_t kExponentOfHalf = 1022;
  return {hits, (logs >> kFractionBits) - values.size() * kExponentOfHalf};
}

void Difference(Words values, int64_t* out) {
  const uint64_t* in = Unsigned(values.data());
  InRuns(values.size() - 1, [=](auto d, size_t begin, size_t end) HWY_ATTR {
    for (size_t i = begin; i < end; i += hn::Lanes(d)) {
      hn::StoreU(hn::Sub(hn::LoadU(d, in + i + 1), hn::LoadU(d, in + i)), d, Unsigned(out) + i);
    }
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

void Accumulate(MutableWords values, int64_t start, int64_t bias) {
  const hn::CappedTag<uint64_t, 8> d;
  const size_t lanes = hn::Lanes(d);
  uint64_t* words = Unsigned(values.data());
  size_t i = 0;
  if (lanes >= 4) {  // Narrower vectors lose to the plain loop.
    const auto last = hn::IndicesFromVec(d, hn::Set(d, lanes - 1));
    auto carry = hn::Set(d, start);
    for (; i + lanes <= values.size(); i += lanes) {
      auto sums = hn::Add(hn::LoadU(d, words + i), hn::Set(d, bias));
      sums = AddLower(d, AddLower(d, AddLower(d, sums, 1), 2), 4);
      hn::StoreU(hn::Add(sums, carry), d, words + i);
      carry = hn::Add(carry, hn::TableLookupLanes(sums, last));
    }
    start = static_cast<int64_t>(hn::GetLane(carry));
  }
  for (; i < values.size(); ++i)
    values[i] = start = WrappingAdd(start, WrappingAdd(values[i], bias));
}

void FillLine(MutableWords out, int64_t start, int64_t step) {
  InRuns(out.size(), [=](auto d, size_t begin, size_t end) HWY_ATTR {
    const auto stride = hn::Set(d, hn::Lanes(d) * static_cast<uint64_t>(step));
    auto line = hn::Add(hn::Mul(hn::Iota(d, begin), hn::Set(d, step)), hn::Set(d, start));
    for (size_t i = begin; i < end; i += hn::Lanes(d)) {
      hn::StoreU(line, d, Unsigned(out.data()) + i);
      line = hn::Add(line, stride);
    }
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

  uint64_t any_bits = 0;
  for (size_t i = 0; i < values.size(); ++i) {
    const int64_t multiple = WrappingSub(values[i], offset);
    any_bits |= multiple;
    out[i] = static_cast<int64_t>(static_cast<uint64_t>(multiple >> zeros) * inverse);
  }
  const Range quotients = FindRange({out, values.size()});
  const int64_t largest = INT64_MAX / factor;
  return LowBits(any_bits, zeros) == 0 && quotients.min >= -largest && quotients.max <= largest;
}

// Joins kGroup fields before each write, since the writes wait on one another.
template <size_t kGroup>
HWY_INLINE void PackGroups(Words& values, int64_t base, unsigned width, BitWriter& writer) {
  if (width * kGroup > kMaxPackedWidth) return;
  for (; values.size() >= kGroup; values = values.subspan(kGroup)) {
    uint64_t group = 0;
    for (size_t i = 0; i < kGroup; ++i) {
      group |= static_cast<uint64_t>(WrappingSub(values[i], base)) << (i * width);
    }
    writer.Put(group, width * kGroup);
  }
}

void Pack(Words values, int64_t base, unsigned width, Bytes& out) {
  BitWriter writer(out, BytesForBits(values.size() * width));
  PackGroups<4>(values, base, width, writer);
  PackGroups<2>(values, base, width, writer);
  PackGroups<1>(values, base, width, writer);
  writer.Finish();
}

bool Unpack(WireReader& in, int64_t base, unsigned width, MutableWords out) {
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

DecimalFit ToDecimals(std::span<const double> values, double power, double limit, int64_t* integers,
                      int64_t* corrections) {
  size_t inexact = 0;
  size_t misses = 0;
  InRuns(values.size(), [=, &inexact, &misses](auto d, size_t begin, size_t end) HWY_ATTR {
    const hn::RebindToFloat<decltype(d)> df;
    const hn::RebindToSigned<decltype(d)> di;
    for (size_t i = begin; i < end; i += hn::Lanes(d)) {
      const auto value = hn::LoadU(df, values.data() + i);
      const auto scaled = hn::Mul(value, hn::Set(df, power));
      const auto fits = hn::Lt(hn::Abs(scaled), hn::Set(df, limit));
      // Adding zero turns -0 into the +0 that the decoder will see.
      auto decimal = hn::Add(hn::Round(hn::IfThenElseZero(fits, scaled)), hn::Zero(df));
      hn::StoreU(hn::ConvertTo(di, decimal), di, integers + i);
      if (power != 1) decimal = hn::Div(decimal, hn::Set(df, power));
      const auto correction = hn::Sub(hn::BitCast(d, value), hn::BitCast(d, decimal));
      hn::StoreU(correction, d, Unsigned(corrections) + i);
      inexact += hn::CountTrue(d, hn::Ne(correction, hn::Zero(d)));
      misses += hn::CountTrue(
          d, hn::Gt(hn::Add(correction, hn::Set(d, kNearUlps)), hn::Set(d, 2 * kNearUlps)));
    }
  });
  return {inexact, misses};
}

void FromDecimals(MutableWords values, double power) {
  Map(values, values.data(), [=](auto d, auto v) HWY_ATTR {
    const hn::RebindToFloat<decltype(d)> df;
    const auto whole = DoubleBits(d, v);
    return power == 1 ? whole : hn::BitCast(d, hn::Div(hn::BitCast(df, whole), hn::Set(df, power)));
  });
}

void AddAll(MutableWords values, const int64_t* addends) {
  for (size_t i = 0; i < values.size(); ++i) values[i] = WrappingAdd(values[i], addends[i]);
}

unsigned FoldFloats(Words floats, int64_t* out) {
  uint64_t any_bits = uint64_t{1} << 63;
  for (const int64_t bits : floats) any_bits |= bits;
  const int zeros = std::countr_zero(any_bits);
  Map(floats, out, [=](auto, auto v) HWY_ATTR {
    return hn::Or(hn::ShiftRightSame(hn::Add(v, v), zeros), hn::ShiftRight<63>(v));
  });
  return zeros;
}

void UnfoldFloats(MutableWords values, unsigned zeros) {
  Map(values, values.data(), [=](auto, auto v) HWY_ATTR {
    return hn::Or(hn::ShiftLeftSame(hn::ShiftRight<1>(v), zeros), hn::ShiftLeft<63>(v));
  });
}

void Tokenize(Words values, int64_t centre, uint8_t* tokens) {
  // A double's exponent and first fraction bit count half-octaves, as the tokens do.
  constexpr uint64_t kFirstBucket = std::bit_cast<uint64_t>(double{kExactTokens}) >> 51;
  InRuns(values.size(), [=](auto d, size_t begin, size_t end) HWY_ATTR {
    const hn::Rebind<uint8_t, decltype(d)> bytes;
    for (size_t i = begin; i < end; i += hn::Lanes(d)) {
      const auto offset = hn::Sub(hn::LoadU(d, Unsigned(values.data()) + i), hn::Set(d, centre));
      const auto sign = SignFill(d, offset);
      const auto distance = hn::Xor(offset, sign);
      // With a zero bit a little below the top, rounding cannot carry into the next bucket.
      const auto log = DoubleBits(d, hn::AndNot(hn::ShiftRight<8>(distance), distance));
      const auto bucket = hn::Sub(hn::ShiftRight<51>(log), hn::Set(d, kFirstBucket - kExactTokens));
      const auto rank =
          hn::IfThenElse(hn::Lt(distance, hn::Set(d, kExactTokens)), distance, bucket);
      const auto token = hn::Add(hn::Xor(rank, sign), hn::Set(d, kZeroToken));
      hn::StoreU(hn::TruncateTo(bytes, token), bytes, tokens + i);
    }
  });
}

const Kernels* TargetKernels() {
  static constexpr Kernels kKernels{
      .range = FindRange,
      .spread = FindSpread,
      .difference = Difference,
      .accumulate = Accumulate,
      .fill_line = FillLine,
      .scale = Scale,
      .unscale = Unscale,
      .pack = Pack,
      .unpack = Unpack,
      .to_decimals = ToDecimals,
      .from_decimals = FromDecimals,
      .add = AddAll,
      .fold_floats = FoldFloats,
      .unfold_floats = UnfoldFloats,
      .tokenize = Tokenize,
  };
  return &kKernels;
}

}  // namespace
}  // namespace varve::compression::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace varve::compression {

HWY_EXPORT(TargetKernels);

const Kernels& Simd() { return *HWY_DYNAMIC_DISPATCH(TargetKernels)(); }

}  // namespace varve::compression
#endif
