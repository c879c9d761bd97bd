#pragma once

#include <memory>

#include "engine/chunk/chunk.h"
#include "engine/read/source.h"

namespace varve::engine {

inline Part PartOf(const RowGroup::Entry& entry) {
  return {entry.timeline, entry.column_offset, entry.column_size, 0, entry.holds_buckets};
}

// `cache` must outlive it.
class ChunkSource : public Source {
 public:
  ChunkSource(std::shared_ptr<const Chunk> chunk, std::shared_ptr<const ChunkContents> contents,
              Cache& cache)
      : chunk_(std::move(chunk)), contents_(std::move(contents)), cache_(cache) {}

  uint32_t row_count() const final { return chunk_->summary().rows; }
  std::span<const Label> labels() const final { return contents_->labels.labels; }
  std::span<const StoredMetric> metrics() const final { return contents_->metrics.metrics; }
  TimeRange time_range() const final { return chunk_->summary().time_range; }
  int64_t bucket_unit_ns() const final { return chunk_->summary().bucket_unit_ns; }

  bool AllPresentIn(TimeRange range) const override;
  std::optional<Texts> ListPresent(std::optional<std::string_view> name,
                                   TimeRange range) const final;
  double EstimateSamplesPerSeries(TimeRange range) const final;
  Result<RowSet> RowsWithTag(const Matcher& matcher, bool fits) const final;
  Result<RowSet> RowsWithMeasurement(std::span<const uint32_t> measurements) const final;
  std::vector<uint32_t> MetricsNamed(const Matcher& matcher) const final;
  void SortRows(Buffer<uint32_t>&, std::span<const uint32_t>) const final {}  // They are stored so.
  Status Collect(std::span<const uint32_t> rows, const MetricMask& wanted,
                 std::optional<TimeRange> present_in, Hits& hits) const override;
  std::unique_ptr<PartReader> NewReader() const final;
  size_t index_bytes() const final { return contents_->memory_bytes(); }
  std::shared_ptr<const Source> WithoutIndex() const final;

 private:
  // `chosen` count from the first label of `name`.
  Result<RowSet> RowsWith(const LabelsSection::Name& name, std::span<const uint32_t> chosen) const;

  const std::shared_ptr<const Chunk> chunk_;
  const std::shared_ptr<const ChunkContents> contents_;
  Cache& cache_;
};

Result<std::shared_ptr<const Source>> OpenSource(std::shared_ptr<const Chunk> chunk, Cache& cache);

}  // namespace varve::engine
