#pragma once

#include <cstdint>
#include <optional>

#include "compression/buffer.h"
#include "engine/model/histogram.h"

namespace varve::engine {

// Folds a series' samples and finer buckets into the buckets of a tier. For one thread.
class Downsampler {
 public:
  // Buckets with fewer samples on average would take more room than the samples do.
  static constexpr uint64_t kMinSamplesPerBucket = 10;

  explicit Downsampler(int64_t every_ns) : every_ns_(every_ns) {}

  // `in` covers whole buckets. Two kinds of sample stay beside the result's: a staleness marker
  // that ends a bucket, and a late sample between the first and last of an older one. Where an
  // older bucket lies across an edge, all on both sides stays as it is. Returns nothing for a
  // series that stays as it is. Valid until the next call, and while `in` is.
  std::optional<TypedSamples> Fold(const TypedSamples& in);

 private:
  bool IsStraddled(const TypedSamples& in, TimeRange span) const;
  template <typename Builder>
  void FoldNextBucket(const TypedSamples& in, Builder builder);
  void KeepSample(const TypedSamples& in, size_t index);

  const int64_t every_ns_;
  size_t next_sample_ = 0;
  size_t next_bucket_ = 0;
  Buffer<Bucket> buckets_;
  Buffer<Timestamp> times_;
  Buffer<ValueType> types_;
  Buffer<Word> words_;
  HistogramStore unpacked_;  // The samples of one bucket.
  HistogramStore folded_;
};

}  // namespace varve::engine
