#pragma once

// A column is the values or the buckets of one series: the sizes of its blocks, then the blocks,
// cut where its timeline's are. A long column of values ends with a summary of each block.

#include "engine/chunk/timeline.h"
#include "engine/model/histogram.h"
#include "engine/model/value.h"
#include "engine/read/source.h"

namespace varve::engine {

class ColumnEncoder {
 public:
  // Both require that there is something to encode.
  void EncodeSamples(const TypedSamples& samples, compression::Effort effort, Bytes& out);
  void EncodeBuckets(std::span<const Bucket> buckets, Bytes& out);

 private:
  // encode(first, count, out) appends one block.
  template <typename Encode>
  void PutBlocks(size_t size, Encode encode, Bytes& out);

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
  Status ReadBuckets(Bucket* buckets) override;
  Result<TimeRange> ExtentIn(const Part& part, TimeRange range) override;
  Result<bool> Skim(const Part& part, TimeRange range, const WindowGrid& windows,
                    size_t max_samples, Interleaving& out) override;
  bool SharesTimes() const override { return true; }

 private:
  // Calls decode(bytes, first, count) for each block of the last Seek.
  template <typename Decode>
  Status ForEachSoughtBlock(Decode decode, const Bytes* text_pool = nullptr);
  // Strings and histograms count as the samples that would fill the same memory.
  bool IsOverLimit(size_t max_samples, const Bytes* text_pool = nullptr) const;
  // Fails as damaged unless decode(bytes) is true.
  template <typename Decode>
  Status DecodeBlock(size_t block, Decode decode);
  Status FindBlocks();
  // Leaves `summaries_` empty if the column has none.
  Status ReadSummaries();

  TimelineReader timeline_;
  uint64_t loaded_timeline_ = 0;  // No timeline lies at 0.
  TimeRange loaded_range_;

  PageCursor cursor_;
  Extent column_;
  Buffer<uint64_t>
      block_offsets_;  // Of each block of `column_`, its summaries if any, and its end.
  Buffer<Bucket> summaries_;
  HistogramStore histograms_;
  size_t max_samples_ = 0;  // Of the last Seek.
};

}  // namespace varve::engine
