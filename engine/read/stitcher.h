#pragma once

#include <span>

#include "engine/read/interleaving.h"
#include "engine/read/lane.h"

namespace varve::engine {

// Joins the samples and the buckets of a series, with no gap and nothing counted twice. This is
// where the rules live for samples that arrive after their bucket was made: if they cover it again
// they replace it, and otherwise those between its first and last sample are left out of numbers.
// For one thread; what a read returns is valid until the next.
class Stitcher {
 public:
  Stitcher(const Sources& sources, size_t max_samples);

  // Hints that these parts will be read kPrefetchSeries reads from now.
  void Prefetch(std::span<const Part> parts) { samples_.Prefetch(parts); }

  // As in SeriesReader. `parts` are in the order of their sources.
  Result<NumericSamples> ReadNumbers(std::span<const Part> parts, TimeRange range,
                                     const WindowGrid* windows);
  Result<TypedSamples> ReadTyped(std::span<const Part> parts, TimeRange range);

  // Changes whenever ReadTyped may have given other times than the read before.
  uint64_t times_stamp() const { return samples_.times_stamp() + other_stamps_; }

 private:
  // Fills `standing_` with the buckets that overlap `range`, and widens it to hold them.
  Status FindBuckets(std::span<const Part> parts, TimeRange& range);
  template <typename IsMarker>
  void DropReplaced(std::span<const Timestamp> times, IsMarker is_marker);
  Result<bool> Skim(std::span<const Part> parts, TimeRange range, const WindowGrid& windows);
  NumericSamples Interleave(const NumericSamples& samples);
  uint64_t NewStamp();

  int64_t bucket_unit_ns_ = 0;
  Lane samples_;
  Lane buckets_;
  std::span<const Bucket> standing_;
  Buffer<Bucket> not_replaced_;
  Interleaving interleaving_;
  uint64_t other_stamps_ = 0;  // Spent on results that are not the lane's own.
};

}  // namespace varve::engine
