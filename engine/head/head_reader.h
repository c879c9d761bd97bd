#pragma once

#include <array>

#include "engine/head/row_columns.h"
#include "engine/model/histogram.h"
#include "engine/read/source.h"

namespace varve::engine {

// Reads a head's parts, in which `times` is the row. The low half of `values` is the metric, and
// the high half a column that each of the row's pages has, which is the one worth prefetching.
class HeadReader final : public PartReader {
 public:
  explicit HeadReader(const HeadView& head) : head_(head), row_(head) {}

  void Prefetch(const Part& part) override;
  Result<Times> Seek(const Part& part, TimeRange range, size_t max_samples) override;
  Result<bool> ReadNumbers(double* values) override;
  Status ReadTyped(ValueType* types, Word* words, Bytes& text_pool) override;
  Status ReadBuckets(Bucket*) override { return {}; }  // No part of a head has any.
  Result<TimeRange> ExtentIn(const Part& part, TimeRange range) override;
  Result<bool> Skim(const Part& part, TimeRange range, const WindowGrid& windows,
                    size_t max_samples, Interleaving& out) override;
  bool SharesTimes() const override { return false; }

 private:
  struct Chain {
    const Page* next;   // Null once it has ended.
    const Page* newer;  // The one before that, if any.
    uint32_t column;
  };

  void Advance(Chain& chain) const;
  // Copies the times of `cells_`, and returns whether they differ from those held before.
  bool GatherTimes(size_t count);

  const HeadView& head_;
  RowColumns row_;
  const Page* loaded_page_ = nullptr;
  TimeRange loaded_range_;
  std::span<const RowColumns::Cell> cells_;
  const Page* times_page_ = nullptr;  // The row of one shape whose times are held, if any.
  Buffer<Timestamp> times_;
  HistogramStore histograms_;

  uint64_t prefetched_row_ = UINT64_MAX;
  size_t prefetch_count_ = 0;
  std::array<Chain, kPrefetchSeries> chains_{};
};

}  // namespace varve::engine
