#pragma once

#include <array>
#include <bit>
#include <cmath>
#include <cstdint>

#include "engine/base/time.h"

namespace varve::engine {

// Stands for a run of one or more samples of a series, as numbers, with no staleness marker.
// If they are histograms, so are `first`, `last`, `sum` and any `reset_sum`; the rest are NaN.
struct Bucket {
  static Bucket Of(Timestamp time, double value) {
    return {0, time, time, 1, value, value, value, value, value, 0};
  }

  // The one rule by which samples, buckets and summaries of blocks merge. Keeps the width.
  void Add(const Bucket& later) {
    last_time = later.last_time;
    count += later.count;
    sum += later.sum;
    min = later.min < min || std::isnan(min) ? later.min : min;
    max = later.max > max || std::isnan(max) ? later.max : max;
    reset_sum += ResetsAddedBy(later);
    last = later.last;
  }

  // With a mask for a branch, which a gauge would take at random.
  double ResetsAddedBy(const Bucket& later) const {
    const uint64_t falls = -static_cast<uint64_t>(later.first < last);
    return later.reset_sum + std::bit_cast<double>(std::bit_cast<uint64_t>(last) & falls);
  }

  // The times that it covers: (t - width, t] for a multiple t of the width. Requires: a width.
  TimeRange span() const { return WidenToBuckets({last_time, last_time}, width_ns); }

  int64_t width_ns;  // 0 if it belongs to no tier, and only saves decoding samples that exist.
  Timestamp first_time;
  Timestamp last_time;
  uint64_t count;
  double sum;
  double min;  // These two are NaN only if every value is.
  double max;
  double first;
  double last;
  double reset_sum;  // Of the values that a lower one follows.
};

// In the order in which they are stored.
inline constexpr std::array kBucketValues = {&Bucket::first, &Bucket::last, &Bucket::min,
                                             &Bucket::max,   &Bucket::sum,  &Bucket::reset_sum};

// What a + b loses to rounding.
inline double RoundingError(double a, double b) {
  const double b_part = (a + b) - a;
  return (a - ((a + b) - b_part)) + (b - b_part);
}

// Makes one Bucket of many, and keeps the digits that adding them one by one would round away.
class BucketBuilder {
 public:
  bool empty() const { return bucket_.count == 0; }

  void Add(const Bucket& later) {
    if (empty()) [[unlikely]] {
      bucket_ = later;
      return;
    }
    const double sum = bucket_.sum;
    const double reset_sum = bucket_.reset_sum;
    const double reset = bucket_.ResetsAddedBy(later);
    bucket_.Add(later);
    sum_error_ += RoundingError(sum, later.sum);
    reset_error_ += RoundingError(reset_sum, reset);
  }

  Bucket Finish(int64_t width_ns) const {
    Bucket bucket = bucket_;
    bucket.width_ns = width_ns;
    if (std::isfinite(sum_error_) && sum_error_ != 0) bucket.sum += sum_error_;
    if (std::isfinite(reset_error_)) bucket.reset_sum += reset_error_;
    return bucket;
  }

 private:
  Bucket bucket_{};
  double sum_error_ = 0;
  double reset_error_ = 0;
};

// Whether finite values added up to more than a double holds, which loses their mean.
inline bool Overflowed(const Bucket& bucket) {
  return std::isinf(bucket.sum) && std::isfinite(bucket.min) && std::isfinite(bucket.max);
}

}  // namespace varve::engine
