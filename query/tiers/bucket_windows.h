#pragma once

#include <cstdint>
#include <span>

#include "query/windows/range_function.h"

namespace varve::query {

// Lays windows over samples that have buckets among them. A bucket cannot be split, so a window
// that would cut one is rounded to whole buckets. For one thread; each call replaces the last.
class BucketWindows {
 public:
  explicit BucketWindows(MemoryCount& memory);

  // For `steps` steps from `first_step` on.
  Windows PlaceRanges(const engine::NumericSamples& samples, WindowGrid grid, size_t first_step,
                      size_t steps);
  // For a selector, which within a bucket sees only the nearer of its first and last sample.
  Windows PlaceInstants(const engine::NumericSamples& samples, WindowGrid grid, size_t first_step,
                        size_t steps);

  // Whether an edge lay inside the span of a tier's bucket.
  bool off_edges() const { return off_edges_; }
  // Whether a window holds a tier's bucket.
  bool HoldsTier(const Windows& windows) const;
  // The length that was asked for, over the rounded one.
  double ScaleOf(size_t window) const;

 private:
  struct Edge;
  struct Rounded {
    Timestamp after;
    Timestamp through;
  };

  void Start(const engine::NumericSamples& samples, WindowGrid grid, size_t steps);
  Windows Finish(size_t first_step);
  // `next_bucket` only moves forward, and so must `time`.
  Edge Examine(Timestamp time, size_t& next_bucket);
  Rounded Round(const Edge& start, const Edge& end) const;
  uint32_t CountUpTo(Timestamp time) const;

  engine::NumericSamples samples_;
  WindowGrid grid_;
  bool off_edges_ = false;
  Array<uint32_t> begins_;
  Array<uint32_t> ends_;
  Array<uint32_t> first_samples_;
  Array<double> counts_;
  Array<BucketLayout::Shift> shifts_;
  BucketLayout layout_;
};

}  // namespace varve::query
