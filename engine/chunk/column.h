#pragma once

// A column is the values of one series: the size of each block but the last, then the blocks.
// They are cut where its timeline's are.

#include "engine/chunk/timeline.h"
#include "engine/model/value.h"
#include "engine/read/source.h"

namespace varve::engine {

class ColumnEncoder {
 public:
  // Requires: there are samples.
  void Encode(const TypedSamples& samples, compression::Effort effort, Bytes& out);

 private:
  Bytes blocks_;
};

// Reads a chunk's parts, in which `times` is the offset of a timeline, and `values` and `size` are
// the extent of a column.
class ColumnReader final : public PartReader {
 public:
  ColumnReader(const PagedFile& file, Cache& cache)
      : timeline_(file, cache), cursor_(file, cache) {}

  Result<Times> Seek(const Part& part, TimeRange range, size_t max_samples) override;
  Result<bool> ReadNumbers(double* values) override;
  Status ReadTyped(ValueType* types, Word* words, Bytes& text_pool) override;

 private:
  // Calls decode(block, first, count) for each block of the last Seek, while it returns true.
  template <typename Decode>
  Status ForEachSoughtBlock(Decode decode);
  Status FindBlocks();

  TimelineReader timeline_;
  uint64_t loaded_timeline_ = 0;  // No timeline lies at 0.
  TimeRange loaded_range_;

  PageCursor cursor_;
  Extent column_;
  Buffer<uint64_t> block_offsets_;  // Of every block of `column_`, and of its end.
};

}  // namespace varve::engine
