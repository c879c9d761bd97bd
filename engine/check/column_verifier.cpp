#include "engine/check/column_verifier.h"

#include <algorithm>

#include "engine/chunk/chunk_source.h"

namespace varve::engine {

Result<size_t> ColumnVerifier::Verify(const RowGroup::Entry& entry) {
  VARVE_TRY(LoadBlocks(entry.timeline));
  return VerifyBlocks(entry, blocks_);
}

Status ColumnVerifier::VerifySummaries(const RowGroup::Entry& entry) {
  if (entry.holds_buckets || blocks_.size() == 1) return {};
  skimmed_.Clear();
  return reader_.Skim(PartOf(entry), TimeRange(), WindowGrid(), SIZE_MAX, skimmed_).status();
}

Result<std::vector<TimeRange>> ColumnVerifier::FindLostTimes(const RowGroup::Entry& entry) {
  const Status loaded = LoadBlocks(entry.timeline);
  if (loaded.code() == StatusCode::kCorruption) return std::vector{TimeRange()};
  VARVE_TRY(loaded);
  std::vector<TimeRange> lost;
  for (const TimeRange& block : blocks_) {
    const Status read = VerifyBlocks(entry, {&block, 1}).status();
    if (read.ok()) continue;
    if (read.code() != StatusCode::kCorruption) return read;
    if (lost.empty() || lost.back().last + 1 != block.first) lost.push_back(block);
    lost.back().last = block.last;
  }
  return lost;
}

Status ColumnVerifier::LoadBlocks(uint64_t timeline) {
  if (timeline_ == timeline) return {};
  VARVE_ASSIGN(blocks_, timelines_.BlockRanges(timeline));
  timeline_ = timeline;
  return {};
}

Result<size_t> ColumnVerifier::VerifyBlocks(const RowGroup::Entry& entry,
                                            std::span<const TimeRange> blocks) {
  VARVE_ASSIGN(const PartReader::Times found,
               reader_.Seek(PartOf(entry), {blocks.front().first, blocks.back().last}, SIZE_MAX));
  const std::span<const Timestamp> times = found.times;
  bool in_place = std::ranges::adjacent_find(times, std::greater_equal()) == times.end() &&
                  chunk_.summary().time_range.Contains({times.front(), times.back()});
  ForEachBlock(times.size(), [&](size_t first, size_t count) {
    const TimeRange block = blocks[first / compression::kMaxBlockValues];
    in_place &= block.Contains({times[first], times[first + count - 1]});
  });
  if (!in_place) return chunk_.file().Damaged(entry.timeline, "a timeline is out of order");
  VARVE_TRY(entry.holds_buckets ? VerifyBuckets(entry, times.size())
                                : VerifyValues(entry, times.size()));
  return times.size();
}

Status ColumnVerifier::VerifyValues(const RowGroup::Entry& entry, size_t count) {
  types_.resize(count);
  words_.resize(count);
  text_pool_.clear();
  VARVE_TRY(reader_.ReadTyped(types_.data(), words_.data(), text_pool_));
  const auto holds = [&](ValueType type) { return std::ranges::contains(types_, type); };
  if ((entry.has_text || !holds(ValueType::kString)) &&
      (entry.has_histograms || !holds(ValueType::kHistogram))) {
    return {};
  }
  return chunk_.file().Damaged(entry.column_offset,
                               "a column of numbers holds a string or a histogram");
}

Status ColumnVerifier::VerifyBuckets(const RowGroup::Entry& entry, size_t count) {
  buckets_.resize(count);
  VARVE_TRY(reader_.ReadBuckets(buckets_.data()));
  const auto is_possible = [&](const Bucket& bucket) {
    return bucket.count > 0 && (entry.has_histograms || !IsHistogram(bucket.first)) &&
           TimeRange{bucket.span().first, bucket.last_time}.Contains(bucket.first_time);
  };
  if (std::ranges::all_of(buckets_, is_possible)) return {};
  return chunk_.file().Damaged(entry.column_offset, "a bucket is malformed");
}

}  // namespace varve::engine
