#include "query/tiers/bucket_windows.h"

#include <algorithm>

namespace varve::query {

using engine::Bucket;

// The edge of a window, which lies just after `time`, and those of the bucket that it lies in.
struct BucketWindows::Edge {
  Timestamp time;
  Timestamp down = time;
  Timestamp up = time;
  // Unless it cuts the bucket, this is the one that leaves every sample on its side.
  Timestamp nearest = time;
  const Bucket* cut = nullptr;  // Set if it has samples on both sides.
};

BucketWindows::BucketWindows(MemoryCount& memory)
    : begins_(memory), ends_(memory), first_samples_(memory), counts_(memory), shifts_(memory) {}

Windows BucketWindows::PlaceRanges(const engine::NumericSamples& samples, WindowGrid grid,
                                   size_t first_step, size_t steps) {
  Start(samples, grid, steps);
  size_t start_bucket = 0;
  size_t end_bucket = 0;
  for (size_t i = 0; i < steps; ++i) {
    const WideTime asked_end = grid.end(first_step + i);
    const Edge start = Examine(Saturate(asked_end - grid.length_ns), start_bucket);
    const Edge end = Examine(Saturate(asked_end), end_bucket);
    const auto [after, through] = Round(start, end);
    shifts_[i] = {after - start.time, through - end.time};
    begins_[i] = asked_end - grid.length_ns < kMinTimestamp ? 0 : CountUpTo(after);
    ends_[i] = CountUpTo(through);
  }
  // Where widths change, rounding could make a bound fall. The neighbour then takes the same edge.
  for (size_t i = 1; i < steps; ++i) {
    if (ends_[i] >= ends_[i - 1]) continue;
    ends_[i] = ends_[i - 1];
    shifts_[i].end = shifts_[i - 1].end - grid.stride_ns;
  }
  for (size_t i = steps - 1; i > 0; --i) {
    if (begins_[i - 1] <= begins_[i]) continue;
    begins_[i - 1] = begins_[i];
    shifts_[i - 1].start = shifts_[i].start + grid.stride_ns;
  }
  return Finish(first_step);
}

Windows BucketWindows::PlaceInstants(const engine::NumericSamples& samples, WindowGrid grid,
                                     size_t first_step, size_t steps) {
  Start(samples, grid, steps);
  size_t next_bucket = 0;
  for (size_t i = 0; i < steps; ++i) {
    const WideTime time = grid.end(first_step + i);
    const Bucket* cut = Examine(Saturate(time), next_bucket).cut;
    ends_[i] = CountUpTo(Saturate(time));
    if (cut != nullptr && cut->last_time - time < time - cut->first_time) ++ends_[i];
    const bool seen =
        cut != nullptr || (ends_[i] > 0 && samples.times[ends_[i] - 1] > time - grid.length_ns);
    begins_[i] = ends_[i] - (seen ? 1 : 0);
    shifts_[i] = {};
  }
  return Finish(first_step);
}

bool BucketWindows::HoldsTier(const Windows& windows) const {
  size_t window = 0;
  for (size_t i = 0; i < first_samples_.size(); ++i) {
    while (window < windows.ends.size() && windows.ends[window] <= first_samples_[i]) ++window;
    if (window == windows.ends.size()) break;
    if (samples_.buckets[i].width_ns != 0 && windows.begins[window] <= first_samples_[i]) {
      return true;
    }
  }
  return false;
}

double BucketWindows::ScaleOf(size_t window) const {
  const auto asked = static_cast<double>(grid_.length_ns);
  return asked / (asked + static_cast<double>(shifts_[window].end - shifts_[window].start));
}

void BucketWindows::Start(const engine::NumericSamples& samples, WindowGrid grid, size_t steps) {
  samples_ = samples;
  grid_ = grid;
  off_edges_ = false;
  begins_.resize(steps);
  ends_.resize(steps);
  shifts_.resize(steps);
  first_samples_.resize(samples.buckets.size());
  for (size_t i = 0, next = 0; i < samples.buckets.size(); ++i) {
    const Bucket& bucket = samples.buckets[i];
    if (samples.times[next] != bucket.first_time) next = CountUpTo(bucket.first_time) - 1;
    first_samples_[i] = next;
    next += BucketLayout::SamplesShown(bucket);
  }
}

Windows BucketWindows::Finish(size_t first_step) {
  // Each bound is walked once, adding up the samples that the buckets before it do not show.
  counts_.resize(ends_.size());
  std::ranges::fill(counts_, 0);
  for (const auto& [bounds, sign] : {std::pair(&ends_, 1.0), std::pair(&begins_, -1.0)}) {
    uint64_t hidden = 0;
    for (size_t i = 0, next = 0; i < counts_.size(); ++i) {
      for (; next < first_samples_.size() && first_samples_[next] < (*bounds)[i]; ++next) {
        hidden += samples_.buckets[next].count - BucketLayout::SamplesShown(samples_.buckets[next]);
      }
      counts_[i] += sign * static_cast<double>((*bounds)[i] + hidden);
    }
  }
  layout_ = {first_samples_, counts_, shifts_};
  return {begins_, ends_, first_step, grid_, &layout_};
}

BucketWindows::Edge BucketWindows::Examine(Timestamp time, size_t& next_bucket) {
  const std::span<const Bucket> buckets = samples_.buckets;
  while (next_bucket < buckets.size() && buckets[next_bucket].last_time <= time) ++next_bucket;
  for (size_t i = next_bucket - (next_bucket > 0 ? 1 : 0); i <= next_bucket; ++i) {
    if (i == buckets.size() || buckets[i].width_ns == 0) continue;
    const Bucket& bucket = buckets[i];
    const TimeRange span = bucket.span();
    if (time < span.first || time >= span.last) continue;
    off_edges_ = true;
    Edge edge{time, Saturate(WideTime{span.first} - 1), span.last};
    if (bucket.first_time <= time && time < bucket.last_time) edge.cut = &bucket;
    const bool down = edge.cut ? time - edge.down < edge.up - time : time < bucket.first_time;
    edge.nearest = down ? edge.down : edge.up;
    return edge;
  }
  return {time};
}

BucketWindows::Rounded BucketWindows::Round(const Edge& start, const Edge& end) const {
  if (start.cut == nullptr && end.cut == nullptr) return {start.time, end.time};
  const Rounded nearest{start.nearest, end.nearest};
  // What is left may be finer data, at a seam, and then half the window is enough.
  const int64_t width =
      std::max(start.cut ? start.cut->width_ns : 0, end.cut ? end.cut->width_ns : 0);
  if (WideTime{nearest.through} - nearest.after >= std::min(width, grid_.length_ns / 2) &&
      CountUpTo(nearest.through) >= CountUpTo(nearest.after) + 2) {
    return nearest;
  }
  // Otherwise it takes in the cut bucket that it has more of.
  const bool more_of_first = start.up - start.time >= end.time - end.down;
  const Edge& taken = start.cut && (!end.cut || more_of_first) ? start : end;
  return {std::min(nearest.after, taken.down), std::max(nearest.through, taken.up)};
}

uint32_t BucketWindows::CountUpTo(Timestamp time) const {
  return std::ranges::upper_bound(samples_.times, time) - samples_.times.begin();
}

}  // namespace varve::query
