#include "engine/read/stitcher.h"

#include <algorithm>

namespace varve::engine {
namespace {

// Indexes [begin, end) of samples.
struct Run {
  size_t begin;
  size_t end;
};

// Searches from `from` on, and is quick when the range holds none.
Run RunIn(std::span<const Timestamp> times, size_t from, TimeRange range) {
  if (from == times.size() || times[from] > range.last) return {from, from};
  const auto begin = std::lower_bound(times.begin() + from, times.end(), range.first);
  const auto end = std::upper_bound(begin, times.end(), range.last);
  return {static_cast<size_t>(begin - times.begin()), static_cast<size_t>(end - times.begin())};
}

}  // namespace

Stitcher::Stitcher(const Sources& sources, size_t max_samples)
    : samples_(sources, false, max_samples),
      buckets_(sources, true, max_samples / (sizeof(Bucket) / (2 * sizeof(Word)))) {
  for (const auto& source : sources) {
    bucket_unit_ns_ = CommonMultiple(bucket_unit_ns_, source->bucket_unit_ns());
  }
}

Result<NumericSamples> Stitcher::ReadNumbers(std::span<const Part> parts, TimeRange range,
                                             const WindowGrid* windows) {
  if (bucket_unit_ns_ != 0) VARVE_TRY(FindBuckets(parts, range));
  if (windows != nullptr) {
    VARVE_ASSIGN(const bool skimmed, Skim(parts, range, *windows));
    if (skimmed) return interleaving_.samples(NewStamp());
  }
  VARVE_TRY(samples_.Seek(parts, range));
  VARVE_ASSIGN(NumericSamples samples, samples_.ReadNumbers());
  samples.times_stamp = times_stamp();
  if (standing_.empty()) return samples;
  DropReplaced(samples.times, [&](size_t i) { return IsStaleMarker(samples.values[i]); });
  return Interleave(samples);
}

Result<TypedSamples> Stitcher::ReadTyped(std::span<const Part> parts, TimeRange range) {
  TimeRange widened = range;
  if (bucket_unit_ns_ != 0) VARVE_TRY(FindBuckets(parts, widened));
  // Within one bucket, a narrower range would be widened to the same.
  const bool one_bucket = standing_.size() == 1 && standing_[0].span() == widened;
  VARVE_TRY(samples_.Seek(parts, widened, !one_bucket));
  VARVE_ASSIGN(const TypedSamples all, samples_.ReadTyped());
  if (standing_.empty()) return all;

  DropReplaced(all.times,
               [&](size_t i) { return IsStaleMarker(AsNumber(all.types[i], all.words[i])); });
  if (!standing_.empty() && standing_.front().last_time < range.first) {
    standing_ = standing_.subspan(1);
  }
  if (!standing_.empty() && standing_.back().last_time > range.last) {
    standing_ = standing_.first(standing_.size() - 1);
  }
  if (widened != range) NewStamp();
  const auto [begin, end] = RunIn(all.times, 0, range);
  return TypedSamples{all.times.subspan(begin, end - begin), all.types.subspan(begin, end - begin),
                      all.words.subspan(begin, end - begin), all.text_pool, standing_};
}

Status Stitcher::FindBuckets(std::span<const Part> parts, TimeRange& range) {
  VARVE_TRY(buckets_.Seek(parts, WidenToBuckets(range, bucket_unit_ns_)));
  VARVE_ASSIGN(const std::span<const Bucket> near, buckets_.ReadBuckets());
  const auto begin = std::ranges::partition_point(
      near, [&](const Bucket& bucket) { return bucket.span().last < range.first; });
  const auto end = std::ranges::partition_point(
      near, [&](const Bucket& bucket) { return bucket.span().first <= range.last; });
  standing_ = {begin, std::max(begin, end)};
  if (!standing_.empty()) {
    range.Include({standing_.front().span().first, standing_.back().span().last});
  }
  return {};
}

template <typename IsMarker>
void Stitcher::DropReplaced(std::span<const Timestamp> times, IsMarker is_marker) {
  if (times.empty() || times.front() > standing_.back().span().last) return;
  not_replaced_.clear();
  Run run{0, 0};
  for (const Bucket& bucket : standing_) {
    run = RunIn(times, run.end, bucket.span());
    TimeRange covered = TimeRange::Empty();
    uint64_t count = 0;
    for (size_t i = run.begin; i < run.end; ++i) {
      if (is_marker(i)) continue;
      covered.Include({times[i], times[i]});
      ++count;
    }
    if (count < bucket.count || !covered.Contains({bucket.first_time, bucket.last_time})) {
      not_replaced_.push_back(bucket);
    }
  }
  standing_ = not_replaced_;
}

// Serves the usual case, in which every sample comes after the tiers.
Result<bool> Stitcher::Skim(std::span<const Part> parts, TimeRange range,
                            const WindowGrid& windows) {
  interleaving_.Clear();
  for (const Bucket& bucket : standing_) interleaving_.AddBucket(bucket);
  return samples_.Skim(parts, range, windows, interleaving_);
}

NumericSamples Stitcher::Interleave(const NumericSamples& samples) {
  interleaving_.Clear();
  const auto add_samples = [&](size_t begin, size_t end) {
    if (begin == end) return;
    std::ranges::copy(samples.values.subspan(begin, end - begin),
                      interleaving_.AddTimes(samples.times.subspan(begin, end - begin)).begin());
  };
  size_t next = 0;
  size_t left_out = 0;
  for (const Bucket& bucket : standing_) {
    const Run inside = RunIn(samples.times, next, {bucket.first_time, bucket.last_time});
    add_samples(std::exchange(next, inside.end), inside.begin);
    left_out += inside.end - inside.begin;
    interleaving_.AddBucket(bucket);
  }
  add_samples(next, samples.size());
  NumericSamples interleaved = interleaving_.samples(NewStamp());
  interleaved.left_out = left_out;
  return interleaved;
}

// Takes two, so that it differs from the stamps of the reads both before and after.
uint64_t Stitcher::NewStamp() {
  other_stamps_ += 2;
  return times_stamp() - 1;
}

}  // namespace varve::engine
