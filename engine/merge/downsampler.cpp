#include "engine/merge/downsampler.h"

#include <algorithm>

namespace varve::engine {

std::optional<TypedSamples> Downsampler::Fold(const TypedSamples& in) {
  if (std::ranges::contains(in.types, ValueType::kString)) return std::nullopt;
  next_sample_ = next_bucket_ = 0;
  buckets_.clear();
  times_.clear();
  types_.clear();
  words_.clear();
  while (next_sample_ < in.size() || next_bucket_ < in.buckets.size()) FoldNextBucket(in);

  const bool sparse =
      in.buckets.empty() && in.size() - times_.size() < kMinSamplesPerBucket * buckets_.size();
  if (sparse || std::ranges::any_of(buckets_, Overflowed)) return std::nullopt;
  return TypedSamples{.times = times_, .types = types_, .words = words_, .buckets = buckets_};
}

// An earlier policy may have made buckets whose edges the new ones do not share.
bool Downsampler::IsStraddled(const TypedSamples& in, TimeRange span) const {
  if (!buckets_.empty() && buckets_.back().span().Overlaps(span)) return true;
  for (const Bucket& old : in.buckets.subspan(next_bucket_)) {
    if (!span.Contains(old.span())) return span.Overlaps(old.span());
  }
  return false;
}

void Downsampler::FoldNextBucket(const TypedSamples& in) {
  const auto old_bucket = [&] {
    return next_bucket_ < in.buckets.size() ? &in.buckets[next_bucket_] : nullptr;
  };
  const auto sample_by = [&](Timestamp time) {
    return next_sample_ < in.size() && in.times[next_sample_] <= time;
  };
  const Bucket* old = old_bucket();
  const bool sample_first = old == nullptr || sample_by(old->first_time);
  const Timestamp start = sample_first ? in.times[next_sample_] : old->first_time;
  // A wider bucket cannot be split, so it takes in what lies in its span.
  const bool in_old = old != nullptr && old->span().Contains(start);
  const int64_t width = in_old ? std::max(old->width_ns, every_ns_) : every_ns_;
  const Timestamp end = CeilTo(start, width);
  if (IsStraddled(in, WidenToBuckets({start, start}, width))) {
    while (sample_by(end)) KeepSample(in, next_sample_++);
    for (; old != nullptr && old->first_time <= end; old = old_bucket()) {
      buckets_.push_back(in.buckets[next_bucket_++]);
    }
    return;
  }

  BucketBuilder builder;
  bool ends_in_marker = false;
  for (;; old = old_bucket()) {
    if (old != nullptr && old->first_time > end) old = nullptr;
    for (; sample_by(end) && (old == nullptr || in.times[next_sample_] < old->first_time);
         ++next_sample_) {
      const double value = AsNumber(in.types[next_sample_], in.words[next_sample_]);
      ends_in_marker = IsStaleMarker(value);
      if (!ends_in_marker) builder.Add(Bucket::Of(in.times[next_sample_], value));
    }
    if (old == nullptr) break;
    builder.Add(*old);
    ends_in_marker = false;
    while (sample_by(old->last_time)) KeepSample(in, next_sample_++);
    ++next_bucket_;
  }
  if (ends_in_marker) KeepSample(in, next_sample_ - 1);
  if (!builder.empty()) buckets_.push_back(builder.Finish(width));
}

void Downsampler::KeepSample(const TypedSamples& in, size_t index) {
  times_.push_back(in.times[index]);
  types_.push_back(in.types[index]);
  words_.push_back(in.words[index]);
}

}  // namespace varve::engine
