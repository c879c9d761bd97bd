#include "engine/chunk/column.h"

#include "engine/chunk/value_block.h"

namespace varve::engine {

void ColumnEncoder::Encode(const TypedSamples& samples, compression::Effort effort, Bytes& out) {
  if (samples.size() <= compression::kMaxBlockValues) {
    return EncodeValueBlock(samples.types, samples.words, samples.text_pool, effort, out);
  }
  blocks_.clear();
  ForEachBlock(samples.size(), [&](size_t first, size_t count) {
    const size_t before = blocks_.size();
    EncodeValueBlock(samples.types.subspan(first, count), samples.words.subspan(first, count),
                     samples.text_pool, effort, blocks_);
    if (first + count < samples.size()) PutVarint(blocks_.size() - before, out);
  });
  out.Append(blocks_.view());
}

Result<PartReader::Times> ColumnReader::Seek(const Part& part, TimeRange range,
                                             size_t max_samples) {
  column_ = {part.values, part.size};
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
    if (!DecodeValueBlockAsNumbers(block, {values + first, count})) return false;
    may_hold_nan |= MayHoldNan(block);
    return true;
  }));
  return may_hold_nan;
}

Status ColumnReader::ReadTyped(ValueType* types, Word* words, Bytes& text_pool) {
  return ForEachSoughtBlock([&](std::string_view block, size_t first, size_t count) {
    return DecodeValueBlock(block, {types + first, count}, {words + first, count}, text_pool);
  });
}

template <typename Decode>
Status ColumnReader::ForEachSoughtBlock(Decode decode) {
  VARVE_TRY(FindBlocks());
  const BlockSpan& blocks = timeline_.blocks();
  for (size_t block = blocks.first; block < blocks.end; ++block) {
    const uint64_t offset = block_offsets_[block];
    VARVE_ASSIGN(const std::string_view bytes,
                 cursor_.Read({offset, block_offsets_[block + 1] - offset}));
    const size_t first = (block - blocks.first) * compression::kMaxBlockValues;
    if (!decode(bytes, first, blocks.SamplesIn(block))) {
      return cursor_.file().Damaged(offset, "a block of values is malformed");
    }
  }
  return {};
}

Status ColumnReader::FindBlocks() {
  constexpr size_t kMaxSizeBytes = 5;
  const size_t count = timeline_.blocks().series_blocks();
  block_offsets_.resize(count + 1);
  block_offsets_[0] = column_.offset;
  if (count > 1) {
    VARVE_ASSIGN(const std::string_view sizes,
                 cursor_.Read({column_.offset, std::min(column_.size, count * kMaxSizeBytes)}));
    WireReader reader(sizes);
    for (size_t i = 1; i < count; ++i) block_offsets_[i] = block_offsets_[i - 1] + reader.Varint();
    if (!reader.ok()) return cursor_.file().Damaged(column_.offset, "a column is malformed");
    for (uint64_t& offset : block_offsets_) offset += sizes.size() - reader.rest().size();
  }
  block_offsets_[count] = column_.offset + column_.size;
  return {};
}

}  // namespace varve::engine
