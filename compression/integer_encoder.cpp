// A column loses its common factor and is differenced 0 to 2 times. What is left, the residuals,
// is bit-packed, bit-packed with a list of outliers, or entropy-coded.

#include <cassert>
#include <optional>

#include "compression/block.h"
#include "compression/entropy_coder.h"
#include "compression/integer_codec.h"

namespace varve::compression {
namespace {

// Below these counts of values, each search costs more time than it is likely to save space.
constexpr size_t kMinValuesForFactor = 6;
constexpr size_t kMinValuesForOutliers = 8;
constexpr size_t kMinValuesForEntropy = 32;

constexpr size_t SignedVarintBytes(int64_t value) {
  return (std::bit_width(ZigZag(value) | 1) + 6) / 7;
}

// A column's differences of each order, and their ranges.
class Differences {
 public:
  // Stops at the first order whose residuals are all equal.
  explicit Differences(Words values) {
    residuals_[0] = values;
    ranges_[0] = Simd().range(values);
    for (; top_order_ < kMaxOrder && !is_polynomial(); ++top_order_) {
      const Words lower = residuals_[top_order_];
      const MutableWords higher = storage_[top_order_].first(lower.size() - 1);
      Simd().difference(lower, higher.data());
      residuals_[top_order_ + 1] = higher;
      ranges_[top_order_ + 1] = Simd().range(higher);
    }
  }

  size_t top_order() const { return top_order_; }
  bool is_polynomial() const { return ranges_[top_order_].width() == 0; }
  Words residuals(size_t order) const { return residuals_[order]; }
  Range range(size_t order) const { return ranges_[order]; }

  // The prelude is the first residual of each lower order, and a base for those of this order.
  size_t PreludeBytes(size_t order, int64_t base) const {
    size_t bytes = SignedVarintBytes(base);
    for (size_t i = 0; i < order; ++i) bytes += SignedVarintBytes(residuals_[i][0]);
    return bytes;
  }

  void PutPrelude(size_t order, int64_t base, Bytes& out) const {
    for (size_t i = 0; i < order; ++i) PutSignedVarint(residuals_[i][0], out);
    PutSignedVarint(base, out);
  }

 private:
  size_t top_order_ = 0;
  std::array<Words, kMaxOrder + 1> residuals_;
  std::array<Range, kMaxOrder + 1> ranges_;
  std::array<Scratch<int64_t>, kMaxOrder> storage_;
};

// One way to bit-pack a column.
struct Packing {
  size_t order;
  Words residuals;
  Range range;
  size_t bytes;  // Without the tag.
};

Packing PlanPacking(const Differences& column, size_t order, Words residuals, Range range) {
  const size_t width = range.width() <= kMaxPackedWidth ? range.width() : 128;  // Loses to raw.
  return {order, residuals, range,
          column.PreludeBytes(order, range.min) + BytesForBits(residuals.size() * width)};
}

Packing TightestPacking(const Differences& column) {
  Packing best{.bytes = SIZE_MAX};
  for (size_t order = 0; order <= column.top_order(); ++order) {
    const Packing packing =
        PlanPacking(column, order, column.residuals(order), column.range(order));
    if (packing.bytes < best.bytes) best = packing;
  }
  return best;
}

void PutRaw(Words values, Bytes& out) {
  PutTag(kRawTag, out);
  out.Append({reinterpret_cast<const char*>(values.data()), values.size_bytes()});
}

void PutFields(const Differences& column, const Packing& packing, Bytes& out) {
  const unsigned width = packing.range.width();
  PutTag(kPackedTag + packing.order * (kMaxPackedWidth + 1) + width, out);
  column.PutPrelude(packing.order, packing.range.min, out);
  if (width != 0) Simd().pack(packing.residuals, packing.range.min, width, out);
}

// Or raw, or as a bare tag, where that is shorter.
void PutPacked(const Differences& column, const Packing& packing, Bytes& out) {
  const unsigned width = packing.range.width();
  if (width > kMaxPackedWidth || packing.bytes >= column.residuals(0).size_bytes()) {
    return PutRaw(column.residuals(0), out);
  }
  const int64_t base = packing.range.min;
  if (width == 0 && packing.order == 0 && base >= 0 && base < kDecimalTag - kSmallConstantTag) {
    return PutTag(kSmallConstantTag + base, out);
  }
  PutFields(column, packing, out);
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

int64_t MedianOfThree(int64_t a, int64_t b, int64_t c) {
  return std::max(std::min(a, b), std::min(std::max(a, b), c));
}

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
  const Packing packing = PlanPacking(column, cluster.order, rest, Simd().range(rest));
  const unsigned width = packing.range.width();
  if (width > kMaxPackedWidth || 1 + packing.bytes + outliers.EstimateBytes() >= budget_bytes) {
    return false;
  }
  PutTag(kPatchedTag, out);
  PutFields(column, packing, out);
  outliers.PutPatches(out);
  return true;
}

void PutSmallest(const Differences& column, const Packing& packing, Bytes& out) {
  const Cluster cluster = FindCluster(column);
  const Words residuals = column.residuals(cluster.order);
  const size_t packed_bytes = std::min(packing.bytes, column.residuals(0).size_bytes());
  if (residuals.size() >= kMinValuesForEntropy) {
    const EntropyEncoder encoder(residuals, cluster.centre);
    size_t bytes = column.PreludeBytes(cluster.order, cluster.centre) + encoder.estimated_bytes();
    bytes += bytes / 32;  // It decodes several times slower, so it must be clearly smaller.
    if (bytes < packed_bytes) {
      if (TryPatched(column, cluster, bytes, out)) return;
      PutTag(kEntropyTag + cluster.order, out);
      column.PutPrelude(cluster.order, cluster.centre, out);
      return encoder.Write(out);
    }
  }
  if (!TryPatched(column, cluster, packed_bytes, out)) PutPacked(column, packing, out);
}

void PutColumn(const Differences& column, Effort effort, Bytes& out) {
  const Packing packing = TightestPacking(column);
  if (effort == Effort::kFast || column.is_polynomial() ||
      column.residuals(0).size() < kMinValuesForOutliers) {
    return PutPacked(column, packing, out);
  }
  PutSmallest(column, packing, out);
}

// The greatest common divisor of the distances from the first value of every `stride`th value.
uint64_t CommonFactor(Words values, size_t stride) {
  uint64_t factor = 0;
  for (size_t i = 1; i < values.size() && factor != 1; i += stride) {
    // Euclid's way takes one division for a multiple, where std::gcd takes a step for each bit.
    uint64_t other = Magnitude(WrappingSub(values[i], values[0]));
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
    PutColumn(Differences(quotients.first(values.size())), effort, out);
    return true;
  }
  return false;
}

// Whether the first few values already rule out packing at every order.
bool LooksIncompressible(Words values) {
  constexpr size_t kProbeValues = 16;
  if (values.size() <= 4 * kProbeValues) return false;
  const Differences probe(values.first(kProbeValues));
  return probe.range(probe.top_order()).width() > kMaxPackedWidth &&
         TightestPacking(probe).range.width() > kMaxPackedWidth;
}

}  // namespace

void EncodeSparse(Words values, Bytes& out) {
  PutTag(kPatchedTag, out);
  PutTag(kPackedTag, out);
  PutSignedVarint(0, out);
  Outliers(values, 0, 0).PutPatches(out);
}

void EncodeIntegers(std::span<const int64_t> values, Effort effort, Bytes& out) {
  assert(IsBlockSize(values.size()));
  if (effort == Effort::kFast && LooksIncompressible(values)) return PutRaw(values, out);
  const Differences column(values);
  if (values.size() >= kMinValuesForFactor && !column.is_polynomial() &&
      TryScaled(values, effort, out)) {
    return;
  }
  PutColumn(column, effort, out);
}

// Steady times are a constant difference, and drifting ones a small delta-of-delta.
void EncodeTimestamps(std::span<const int64_t> times, Effort effort, Bytes& out) {
  EncodeIntegers(times, effort, out);
}

void EncodeBooleans(std::span<const int64_t> values, Effort effort, Bytes& out) {
  EncodeIntegers(values, effort, out);
}

}  // namespace varve::compression
