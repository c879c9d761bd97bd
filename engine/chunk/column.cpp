#include "engine/chunk/column.h"

#include "engine/chunk/bucket_block.h"
#include "engine/chunk/value_block.h"
#include "engine/read/interleaving.h"

namespace varve::engine {
namespace {

using compression::kMaxBlockValues;

// In a shorter column, summaries would cost more space than they save time.
constexpr size_t kMinBlocksSummarized = 8;

bool IsLong(size_t size) { return size > (kMinBlocksSummarized - 1) * kMaxBlockValues; }

// Its count is 0 if it cannot stand in for the samples.
Bucket Summarize(const TypedSamples& samples, size_t first, size_t count) {
  BucketBuilder builder;
  bool faithful = true;
  for (size_t i = first; i < first + count; ++i) {
    const double value = AsNumber(samples.types[i], samples.words[i]);
    faithful &= !IsStaleMarker(value) && samples.types[i] != ValueType::kHistogram;
    builder.Add(Bucket::Of(samples.times[i], value));
  }
  Bucket summary = builder.Finish(0);
  if (!faithful || Overflowed(summary)) summary.count = 0;
  return summary;
}

void PutSummaries(const TypedSamples& samples, Bytes& out) {
  Buffer<Bucket> summaries;
  Buffer<Timestamp> last_times;
  ForEachBlock(samples.size(), [&](size_t first, size_t count) {
    summaries.push_back(Summarize(samples, first, count));
    last_times.push_back(summaries.back().last_time);
  });
  ForEachBlock(summaries.size(), [&](size_t first, size_t count) {
    Bytes block;
    compression::EncodeTimestamps(std::span(last_times).subspan(first, count),
                                  compression::Effort::kBest, block);
    PutText(block.view(), out);
    block.clear();
    EncodeBucketBlock(std::span(summaries).subspan(first, count), block);
    PutText(block.view(), out);
  });
}

bool DecodeSummaries(std::string_view bytes, std::span<Bucket> summaries) {
  WireReader reader(bytes);
  std::array<Timestamp, kMaxBlockValues> storage;
  HistogramStore histograms;
  bool sound = true;
  ForEachBlock(summaries.size(), [&](size_t first, size_t count) {
    const std::span<Timestamp> last_times(storage.data(), count);
    sound = sound && compression::DecodeTimestamps(reader.Text(), last_times) &&
            DecodeBucketBlock(reader.Text(), last_times, &summaries[first], histograms);
  });
  return sound && reader.done() && histograms.used_bytes() == 0;
}

}  // namespace

void ColumnEncoder::EncodeSamples(const TypedSamples& samples, compression::Effort effort,
                                  Bytes& out) {
  const auto encode = [&](size_t first, size_t count, Bytes& blocks) {
    EncodeValueBlock(samples.types.subspan(first, count), samples.words.subspan(first, count),
                     samples.text_pool, effort, blocks);
  };
  PutBlocks(samples.size(), encode, out);
  if (IsLong(samples.size()) && effort == compression::Effort::kBest) PutSummaries(samples, out);
}

void ColumnEncoder::EncodeBuckets(std::span<const Bucket> buckets, Bytes& out) {
  const auto encode = [&](size_t first, size_t count, Bytes& blocks) {
    EncodeBucketBlock(buckets.subspan(first, count), blocks);
  };
  PutBlocks(buckets.size(), encode, out);
}

// The last block's size is needed only where summaries may follow it.
template <typename Encode>
void ColumnEncoder::PutBlocks(size_t size, Encode encode, Bytes& out) {
  if (size <= kMaxBlockValues) return encode(0, size, out);
  blocks_.clear();
  ForEachBlock(size, [&](size_t first, size_t count) {
    const size_t before = blocks_.size();
    encode(first, count, blocks_);
    if (first + count < size || IsLong(size)) PutVarint(blocks_.size() - before, out);
  });
  out.Append(blocks_.view());
}

Result<PartReader::Times> ColumnReader::Seek(const Part& part, TimeRange range,
                                             size_t max_samples) {
  column_ = {part.values, part.size};
  max_samples_ = max_samples;
  histograms_.Clear();
  const bool changed = part.times != loaded_timeline_ || range != loaded_range_;
  if (changed) {
    loaded_timeline_ = 0;
    VARVE_TRY(timeline_.Load(part.times, range, max_samples));
    loaded_timeline_ = part.times;
    loaded_range_ = range;
  }
  if (timeline_.times().size() > max_samples) return TooManySamples();
  return Times{timeline_.times(), true, changed};
}

Result<bool> ColumnReader::ReadNumbers(double* values) {
  bool may_hold_nan = false;
  VARVE_TRY(ForEachSoughtBlock([&](std::string_view block, size_t first, size_t count) {
    const HistogramTarget target{histograms_, timeline_.times().subspan(first, count),
                                 loaded_range_};
    if (!DecodeValueBlockAsNumbers(block, {values + first, count}, target)) return false;
    may_hold_nan |= MayHoldNan(block);
    return true;
  }));
  return may_hold_nan;
}

Status ColumnReader::ReadTyped(ValueType* types, Word* words, Bytes& text_pool) {
  const auto decode = [&](std::string_view block, size_t first, size_t count) {
    return DecodeValueBlock(block, {types + first, count}, {words + first, count}, text_pool);
  };
  return ForEachSoughtBlock(decode, &text_pool);
}

Status ColumnReader::ReadBuckets(Bucket* buckets) {
  return ForEachSoughtBlock([&](std::string_view block, size_t first, size_t count) {
    const auto is_of_tier = [](const Bucket& bucket) { return bucket.width_ns > 0; };
    return DecodeBucketBlock(block, timeline_.times().subspan(first, count), buckets + first,
                             histograms_) &&
           std::all_of(buckets + first, buckets + first + count, is_of_tier);
  });
}

Result<TimeRange> ColumnReader::ExtentIn(const Part& part, TimeRange range) {
  loaded_timeline_ = 0;
  return timeline_.ExtentIn(part.times, range);
}

Result<bool> ColumnReader::Skim(const Part& part, TimeRange range, const WindowGrid& windows,
                                size_t max_samples, Interleaving& out) {
  loaded_timeline_ = 0;
  column_ = {part.values, part.size};
  histograms_.Clear();
  VARVE_TRY(timeline_.Locate(part.times, range));
  VARVE_TRY(FindBlocks());
  VARVE_TRY(ReadSummaries());
  const BlockSpan& blocks = timeline_.blocks();
  for (size_t block = blocks.first; block < blocks.end; ++block) {
    if (out.size() > max_samples || IsOverLimit(max_samples)) return TooManySamples();
    if (const Bucket* summary = summaries_.empty() ? nullptr : &summaries_[block];
        summary != nullptr && summary->count > 0 &&
        !windows.Separates(summary->first_time, summary->last_time)) {
      if (!out.Precedes(summary->first_time)) return false;
      out.AddBucket(*summary);
      continue;
    }
    VARVE_TRY(timeline_.Decode(block, block + 1));
    if (!out.Precedes(timeline_.times().front())) return false;
    const std::span<double> values = out.AddTimes(timeline_.times());
    VARVE_TRY(DecodeBlock(block, [&](std::string_view bytes) {
      return DecodeValueBlockAsNumbers(bytes, values, {histograms_});
    }));
  }
  return true;
}

bool ColumnReader::IsOverLimit(size_t max_samples, const Bytes* text_pool) const {
  const size_t bytes = histograms_.used_bytes() + (text_pool == nullptr ? 0 : text_pool->size());
  return bytes / (sizeof(Timestamp) + sizeof(Word)) > max_samples;
}

template <typename Decode>
Status ColumnReader::ForEachSoughtBlock(Decode decode, const Bytes* text_pool) {
  VARVE_TRY(FindBlocks());
  const BlockSpan& blocks = timeline_.blocks();
  for (size_t block = blocks.first; block < blocks.end; ++block) {
    if (block != blocks.first && IsOverLimit(max_samples_, text_pool)) return TooManySamples();
    const auto decode_in_place = [&](std::string_view bytes) {
      return decode(bytes, (block - blocks.first) * kMaxBlockValues, blocks.SamplesIn(block));
    };
    VARVE_TRY(DecodeBlock(block, decode_in_place));
  }
  return {};
}

template <typename Decode>
Status ColumnReader::DecodeBlock(size_t block, Decode decode) {
  const uint64_t offset = block_offsets_[block];
  VARVE_ASSIGN(const std::string_view bytes,
               cursor_.Read({offset, block_offsets_[block + 1] - offset}));
  if (decode(bytes)) return {};
  return cursor_.file().Damaged(offset, "a block of values is malformed");
}

Status ColumnReader::FindBlocks() {
  constexpr size_t kMaxSizeBytes = 5;
  const BlockSpan& blocks = timeline_.blocks();
  const size_t count = blocks.series_blocks() + (IsLong(blocks.series_samples) ? 1 : 0);
  block_offsets_.resize(count + 1);
  block_offsets_[0] = column_.offset;
  if (count > 1) {
    VARVE_ASSIGN(const std::string_view sizes,
                 cursor_.Read({column_.offset, std::min(column_.size, count * kMaxSizeBytes)}));
    WireReader reader(sizes);
    for (size_t i = 1; i < count; ++i) block_offsets_[i] = block_offsets_[i - 1] + reader.Varint();
    if (!reader.ok()) return cursor_.file().Damaged(column_.offset, "a column is malformed");
    const size_t sizes_bytes = sizes.size() - reader.rest().size();
    for (size_t i = 0; i < count; ++i) block_offsets_[i] += sizes_bytes;
  }
  block_offsets_[count] = column_.offset + column_.size;
  return {};
}

Status ColumnReader::ReadSummaries() {
  summaries_.clear();
  const size_t blocks = timeline_.blocks().series_blocks();
  if (block_offsets_[blocks] == block_offsets_.back()) return {};
  summaries_.resize(blocks);
  return DecodeBlock(blocks,
                     [this](std::string_view bytes) { return DecodeSummaries(bytes, summaries_); });
}

}  // namespace varve::engine
