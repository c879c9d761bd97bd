#include "engine/merge/downsampler.h"

#include <algorithm>
#include <set>

#include "engine/model/histogram_math.h"

namespace varve::engine {

namespace {

// What one bucket can stand for. Staleness markers go with any.
enum class Kind : uint8_t { kNumbers, kExponential, kCustom };

std::optional<Kind> OneKindOf(const TypedSamples& in) {
  if (std::ranges::contains(in.types, ValueType::kString)) return std::nullopt;
  if (in.text_pool.empty() && std::ranges::none_of(in.buckets, IsHistogram, &Bucket::first)) {
    return Kind::kNumbers;
  }
  std::set<Kind> kinds;
  const auto note = [&](double value) {
    if (IsStaleMarker(value)) return;
    kinds.insert(!IsHistogram(value)              ? Kind::kNumbers
                 : HistogramOf(value).is_custom() ? Kind::kCustom
                                                  : Kind::kExponential);
  };
  HistogramStore store;
  for (size_t i = 0; i < in.size(); ++i, store.Clear()) {
    note(store.NumberOf(in.types[i], in.words[i], in.text_pool));
  }
  for (const Bucket& bucket : in.buckets) note(bucket.first);
  return kinds.size() == 1 ? std::optional(*kinds.begin()) : std::nullopt;
}

}  // namespace

std::optional<TypedSamples> Downsampler::Fold(const TypedSamples& in) {
  const std::optional<Kind> kind = OneKindOf(in);
  if (!kind) return std::nullopt;
  folded_.Clear();
  next_sample_ = next_bucket_ = 0;
  buckets_.clear();
  times_.clear();
  types_.clear();
  words_.clear();
  while (next_sample_ < in.size() || next_bucket_ < in.buckets.size()) {
    if (kind == Kind::kNumbers) {
      FoldNextBucket(in, BucketBuilder());
    } else {
      unpacked_.Clear();
      FoldNextBucket(in, HistogramBucketBuilder(folded_));
    }
  }

  const bool sparse =
      in.buckets.empty() && in.size() - times_.size() < kMinSamplesPerBucket * buckets_.size();
  if (sparse || std::ranges::any_of(buckets_, Overflowed)) return std::nullopt;
  return TypedSamples{times_, types_, words_, in.text_pool, buckets_};
}

// An earlier policy may have made buckets whose edges the new ones do not share.
bool Downsampler::IsStraddled(const TypedSamples& in, TimeRange span) const {
  if (!buckets_.empty() && buckets_.back().span().Overlaps(span)) return true;
  for (const Bucket& old : in.buckets.subspan(next_bucket_)) {
    if (!span.Contains(old.span())) return span.Overlaps(old.span());
  }
  return false;
}

template <typename Builder>
void Downsampler::FoldNextBucket(const TypedSamples& in, Builder builder) {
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

  bool ends_in_marker = false;
  for (;; old = old_bucket()) {
    if (old != nullptr && old->first_time > end) old = nullptr;
    for (; sample_by(end) && (old == nullptr || in.times[next_sample_] < old->first_time);
         ++next_sample_) {
      const double value =
          unpacked_.NumberOf(in.types[next_sample_], in.words[next_sample_], in.text_pool);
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
