// Arithmetic on histograms whose buckets may differ. They meet at the finest resolution that both
// have: the coarser schema, the wider zero bucket, and the custom bounds that they share.

#pragma once

#include "engine/model/histogram.h"

namespace varve::engine {

// Whether both have custom bounds, or neither. Only such can be added.
inline bool AreAlike(const Histogram& a, const Histogram& b) {
  return a.is_custom() == b.is_custom();
}

// Adds `factor` times `other`, and returns whether custom bounds differed. Keeps the hint.
// Requires: AreAlike.
bool AddTo(Histogram& histogram, const Histogram& other, double factor = 1);
void DropEmptyBuckets(Histogram& histogram);

// Whether a counter must have started afresh to go from one to the other.
bool IsReset(const Histogram& before, const Histogram& after);
// Of the same resolution and figures, whatever their hints and their empty buckets.
bool AreEqual(const Histogram& a, const Histogram& b);

// Adds histograms, with the digits that rounding would take, and with no overflow on the way.
class HistogramSum {
 public:
  bool empty() const { return terms_ == 0; }
  uint64_t terms() const { return terms_; }

  // It has no result if so.
  bool mixes_kinds() const { return mixes_kinds_; }
  bool mixes_bounds() const { return mixes_bounds_; }
  bool mixes_resets() const { return HasHint(ResetHint::kReset) && HasHint(ResetHint::kNoReset); }

  // `weight` is how many terms it stands for.
  void Add(const Histogram& term, uint64_t weight = 1);
  void Add(const HistogramSum& other);
  // Requires: it is not empty.
  Histogram DividedBy(double divisor) const;

  size_t memory_bytes() const { return 2 * total_.memory_bytes(); }

 private:
  bool HasHint(ResetHint hint) const { return (hints_ >> static_cast<int>(hint) & 1) != 0; }
  void Fold(const Histogram& term, double term_scale);

  Histogram total_;
  Histogram error_;  // It has the same buckets.
  double scale_ = 1;
  uint64_t terms_ = 0;
  uint8_t hints_ = 0;
  bool mixes_kinds_ = false;
  bool mixes_bounds_ = false;
};

// Whether a bucket is of floats alone, or of histograms that are alike.
bool IsOfOneKind(const Bucket& bucket);

// As BucketBuilder, for buckets of histograms that are all alike. The results are kept in `store`.
class HistogramBucketBuilder {
 public:
  explicit HistogramBucketBuilder(HistogramStore& store) : store_(store) {}

  bool empty() const { return sum_.empty(); }
  // What `later` points to must last until Finish.
  void Add(const Bucket& later);
  Bucket Finish(int64_t width_ns) const;

 private:
  HistogramStore& store_;
  Bucket bucket_{};
  HistogramSum sum_;
  HistogramSum resets_;
};

}  // namespace varve::engine
