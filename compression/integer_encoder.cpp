// A column loses its common factor and is differenced 0 to 2 times. What is left, the residuals,
// is bit-packed, bit-packed with a list of outliers, or entropy-coded.

#include <cassert>
#include <optional>

#include "compression/block.h"
#include "compression/entropy_coder.h"
#include "compression/integer_codec.h"

namespace varve::compression {
namespace {

// Below these, each search costs more time than it is likely to save space.
constexpr size_t kMinPackedBytesForFactor = 16;
constexpr size_t kMinPackedBytesForOutliers = 24;
constexpr size_t kMinValuesForEntropy = 32;

constexpr size_t SignedVarintBytes(int64_t value) {
  return (std::bit_width(ZigZag(value) | 1) + 6) / 7;
}

// A column and its differences, which are worked out when they are first needed.
class Differences {
 public:
  explicit Differences(Words values) : values_(values), ranges_(Simd().survey(values)) {}

  Words values() const { return values_; }
  Range range(size_t order) const { return ranges_[order]; }
  // Past an order whose residuals are all equal there is nothing to gain.
  size_t top_order() const {
    return ranges_[0].length() == 0 ? 0 : ranges_[1].length() == 0 ? 1 : 2;
  }
  bool is_polynomial() const { return ranges_[kMaxOrder].length() == 0; }

  Words residuals(size_t order) const {
    if (order == 0) return values_;
    const MutableWords residuals = storage_[order - 1].first(values_.size() - order);
    if (!std::exchange(is_stored_[order - 1], true)) {
      Simd().difference(values_, order, residuals.data());
    }
    return residuals;
  }

  // The prelude is the first residual of each lower order, and a base for those of this order.
  size_t PreludeBytes(size_t order, int64_t base) const {
    size_t bytes = SignedVarintBytes(base);
    for (size_t i = 0; i < order; ++i) bytes += SignedVarintBytes(Head(i));
    return bytes;
  }

  void PutPrelude(size_t order, int64_t base, Bytes& out) const {
    for (size_t i = 0; i < order; ++i) PutSignedVarint(Head(i), out);
    PutSignedVarint(base, out);
  }

 private:
  int64_t Head(size_t order) const {
    return order == 0 ? values_[0] : WrappingSub(values_[1], values_[0]);
  }

  Words values_;
  Survey ranges_;
  mutable std::array<bool, kMaxOrder> is_stored_{};
  mutable std::array<Scratch<int64_t>, kMaxOrder> storage_;
};

// One way to bit-pack a column.
struct Packing {
  size_t order;
  Range range;
  size_t
      bytes;  // Without the tag. More than the raw values take, if the range is too wide to pack.
};

Packing PlanPacking(const Differences& column, size_t order, Range range) {
  const size_t width = range.width() <= kMaxPackedWidth ? range.width() : 256;
  const size_t count = column.values().size() - order;
  return {order, range, column.PreludeBytes(order, range.min) + BytesForBits(count * width)};
}

Packing TightestPacking(const Differences& column) {
  Packing best = PlanPacking(column, 0, column.range(0));
  for (size_t order = 1; order <= column.top_order(); ++order) {
    const Packing packing = PlanPacking(column, order, column.range(order));
    if (packing.bytes < best.bytes) best = packing;
  }
  return best;
}

void PutPackedHeader(const Differences& column, const Packing& packing, Bytes& out) {
  PutTag(kPackedTag + packing.order * (kMaxPackedWidth + 1) + packing.range.width(), out);
  column.PutPrelude(packing.order, packing.range.min, out);
}

// Or raw, or as a bare tag, where that is shorter.
void PutPacked(const Differences& column, const Packing& packing, Bytes& out) {
  if (packing.bytes >= column.values().size_bytes()) return EncodeRaw(column.values(), out);
  const unsigned width = packing.range.width();
  const int64_t base = packing.range.min;
  if (width == 0 && packing.order == 0 && base >= 0 && base < kDecimalTag - kSmallConstantTag) {
    return PutTag(kSmallConstantTag + base, out);
  }
  PutPackedHeader(column, packing, out);
  if (width != 0) Simd().pack(column.residuals(packing.order), base, width, out);
}

// The residuals further than `reach` from `centre`, to be stored apart from the rest.
class Outliers {
 public:
  Outliers(Words residuals, int64_t centre, uint64_t reach)
      : residuals_(residuals), centre_(centre) {
    size_t count = 0;
    for (size_t i = 0; i < residuals.size(); ++i) {
      places_.items[count] = i;
      count += static_cast<uint64_t>(WrappingSub(residuals[i], centre)) + reach > 2 * reach;
    }
    count_ = count;
  }

  std::span<const uint16_t> places() const { return {places_.items.data(), count_}; }

  size_t EstimateBytes() const {
    size_t bytes = 1 + count_;
    for (const size_t place : places()) bytes += SignedVarintBytes(Patch(place));
    return bytes;
  }

  void PutPatches(Bytes& out) const {
    PutVarint(count_, out);
    size_t next = 0;
    for (const size_t place : places()) {
      PutVarint(place - next, out);
      PutSignedVarint(Patch(place), out);
      next = place + 1;
    }
  }

 private:
  int64_t Patch(size_t place) const { return WrappingSub(residuals_[place], centre_); }

  Words residuals_;
  int64_t centre_;
  size_t count_;
  Scratch<uint16_t> places_;
};

// A median of medians of 3^kDepth evenly spread values, which outliers do not move.
template <int kDepth>
int64_t RoughMedian(Words values) {
  if constexpr (kDepth > 0) {
    if (const size_t third = values.size() / 3; third != 0) {
      return MedianOfThree(RoughMedian<kDepth - 1>(values.first(third)),
                           RoughMedian<kDepth - 1>(values.subspan(third, third)),
                           RoughMedian<kDepth - 1>(values.subspan(2 * third)));
    }
  }
  return values[values.size() / 2];
}

// The order whose residuals cluster best, outliers aside.
struct Cluster {
  size_t order;
  int64_t centre;
  Spread spread;
};

Cluster FindCluster(const Differences& column) {
  Cluster best{};
  size_t best_bits = SIZE_MAX;
  for (size_t order = 0; order <= column.top_order(); ++order) {
    const Words residuals = column.residuals(order);
    const int64_t centre = RoughMedian<3>(residuals);
    const Spread spread = Simd().spread(residuals, centre);
    const size_t bits = spread.bits + 8 * column.PreludeBytes(order, centre);
    if (bits < best_bits) {
      best = {order, centre, spread};
      best_bits = bits;
    }
  }
  return best;
}

// How far from the centre a residual may be without being an outlier, if some are further.
std::optional<uint64_t> OutlierReach(const Differences& column, const Cluster& cluster) {
  const size_t count = column.residuals(cluster.order).size();
  if (cluster.spread.hits >= count - count / 4) return 0;
  const size_t reach_bits = cluster.spread.bits / count + 3;
  if (reach_bits + 1 >= column.range(cluster.order).width()) return std::nullopt;
  if (reach_bits >= kMaxPackedWidth - 1) return std::nullopt;
  return uint64_t{1} << reach_bits;
}

// Writes the column packed with patches, if that takes under `budget_bytes`.
bool TryPatched(const Differences& column, const Cluster& cluster, size_t budget_bytes,
                Bytes& out) {
  const std::optional<uint64_t> reach = OutlierReach(column, cluster);
  const Words residuals = column.residuals(cluster.order);
  if (!reach || (*reach == 0 && 2 * (residuals.size() - cluster.spread.hits) >= budget_bytes)) {
    return false;
  }
  const Outliers outliers(residuals, cluster.centre, *reach);
  Scratch<int64_t> storage;
  const MutableWords rest = storage.first(residuals.size());
  std::ranges::copy(residuals, rest.begin());
  for (const size_t place : outliers.places()) rest[place] = cluster.centre;
  const Packing packing = PlanPacking(column, cluster.order, Simd().range(rest));
  if (1 + packing.bytes + outliers.EstimateBytes() >= budget_bytes) return false;
  PutTag(kPatchedTag, out);
  PutPackedHeader(column, packing, out);
  Simd().pack(rest, packing.range.min, packing.range.width(), out);
  outliers.PutPatches(out);
  return true;
}

void PutSmallest(const Differences& column, const Packing& packing, Bytes& out) {
  const Cluster cluster = FindCluster(column);
  const Words residuals = column.residuals(cluster.order);
  const size_t packed_bytes = std::min(packing.bytes, column.values().size_bytes());
  if (residuals.size() >= kMinValuesForEntropy) {
    const EntropyEncoder encoder(residuals, cluster.centre);
    size_t bytes = column.PreludeBytes(cluster.order, cluster.centre) + encoder.estimated_bytes();
    // It decodes several times slower, so it must save 3%, or a quarter of a bit a value.
    bytes += std::min(bytes, residuals.size()) / 32;
    if (bytes < packed_bytes) {
      if (TryPatched(column, cluster, bytes, out)) return;
      PutTag(kEntropyTag + cluster.order, out);
      column.PutPrelude(cluster.order, cluster.centre, out);
      return encoder.Write(out);
    }
  }
  if (!TryPatched(column, cluster, packed_bytes, out)) PutPacked(column, packing, out);
}

void PutColumn(const Differences& column, const Packing& packing, Effort effort, Bytes& out) {
  if (effort == Effort::kFast || packing.bytes < kMinPackedBytesForOutliers ||
      column.is_polynomial()) {
    return PutPacked(column, packing, out);
  }
  PutSmallest(column, packing, out);
}

// The greatest common divisor of the distances between every `stride`th value.
uint64_t CommonFactor(Words values, size_t stride) {
  uint64_t factor = 0;
  for (size_t i = stride; i < values.size() && factor != 1; i += stride) {
    // Euclid's way takes one division for a multiple, where std::gcd takes a step for each bit.
    uint64_t other = Magnitude(WrappingSub(values[i], values[i - stride]));
    if (other == 0) continue;
    while (factor != 0) other = std::exchange(factor, other % factor);
    factor = other;
  }
  return factor;
}

// Writes the column divided by a common factor, if it has one that is worth its bytes.
bool TryScaled(Words values, Effort effort, Bytes& out) {
  const auto pays = [&](uint64_t factor) {
    constexpr size_t kOverheadBits = 24;
    const size_t bits = std::bit_width(factor / 2);
    return factor <= INT64_MAX && bits * values.size() > kOverheadBits + bits;
  };
  Scratch<int64_t> quotients;
  // A sample nearly always finds the factor, but may see only equal values.
  for (const size_t stride : {values.size() / 16 | 1, size_t{1}}) {
    const uint64_t factor = CommonFactor(values, stride);
    if (factor == 0) continue;
    if (!pays(factor)) return false;
    if (!Simd().unscale(values, factor, values[0], quotients.items.data())) continue;
    PutTag(kScaledTag, out);
    PutSignedVarint(values[0], out);
    PutVarint(factor, out);
    EncodeUnscaled(quotients.first(values.size()), effort, out);
    return true;
  }
  return false;
}

}  // namespace

bool LooksIncompressible(Words values) {
  constexpr size_t kProbeValues = 16;
  if (values.size() <= 4 * kProbeValues) return false;
  return std::ranges::all_of(Simd().survey(values.first(kProbeValues)),
                             [](Range range) { return range.width() > kMaxPackedWidth; });
}

void EncodeRaw(Words values, Bytes& out) {
  PutTag(kRawTag, out);
  out.Append({reinterpret_cast<const char*>(values.data()), values.size_bytes()});
}

void EncodeSparse(Words values, Bytes& out) {
  PutTag(kPatchedTag, out);
  PutTag(kPackedTag, out);
  PutSignedVarint(0, out);
  Outliers(values, 0, 0).PutPatches(out);
}

void EncodeUnscaled(Words values, Effort effort, Bytes& out) {
  const Differences column(values);
  PutColumn(column, TightestPacking(column), effort, out);
}

void EncodeIntegers(std::span<const int64_t> values, Effort effort, Bytes& out) {
  assert(IsBlockSize(values.size()));
  if (effort == Effort::kFast && LooksIncompressible(values)) return EncodeRaw(values, out);
  const Differences column(values);
  const Packing packing = TightestPacking(column);
  const size_t start = out.size();
  if (packing.bytes < kMinPackedBytesForFactor || column.is_polynomial() ||
      !TryScaled(values, effort, out)) {
    PutColumn(column, packing, effort, out);
  }
  // The choices above rest on estimates.
  if (out.size() - start > 1 + values.size_bytes()) {
    out.resize(start);
    EncodeRaw(values, out);
  }
}

void EncodeBooleans(std::span<const int64_t> values, Effort effort, Bytes& out) {
  assert(IsBlockSize(values.size()));
  EncodeUnscaled(values, effort, out);
}

}  // namespace varve::compression
