// The buckets' indexes go into a head of their own, which does the sorting and the indexing.

#include "engine/import/bucket_source.h"

#include "engine/head/head_source.h"

namespace varve::engine {
namespace {

class BucketReader final : public PartReader {
 public:
  BucketReader(std::unique_ptr<PartReader> indexes, std::span<const Bucket> buckets)
      : indexes_(std::move(indexes)), buckets_(buckets) {}

  Result<Times> Seek(const Part& part, TimeRange range, size_t max_samples) override {
    VARVE_ASSIGN(const Times found, indexes_->Seek(part, range, max_samples));
    types_.resize(found.times.size());
    words_.resize(found.times.size());
    return found;
  }
  Status ReadBuckets(Bucket* buckets) override {
    Bytes no_text;
    VARVE_TRY(indexes_->ReadTyped(types_.data(), words_.data(), no_text));
    std::ranges::transform(words_, buckets, [this](Word index) { return buckets_[index]; });
    return {};
  }
  Result<TimeRange> ExtentIn(const Part& part, TimeRange range) override {
    return indexes_->ExtentIn(part, range);
  }
  bool SharesTimes() const override { return false; }

  // No part has samples.
  Result<bool> ReadNumbers(double*) override { return false; }
  Status ReadTyped(ValueType*, Word*, Bytes&) override { return {}; }
  Result<bool> Skim(const Part&, TimeRange, const WindowGrid&, size_t, Interleaving&) override {
    return false;
  }

 private:
  const std::unique_ptr<PartReader> indexes_;
  const std::span<const Bucket> buckets_;
  Buffer<ValueType> types_;
  Buffer<Word> words_;
};

class BucketSource final : public Source {
 public:
  BucketSource(std::shared_ptr<const Source> indexes, std::span<const Bucket> buckets,
               int64_t unit_ns)
      : indexes_(std::move(indexes)), buckets_(buckets), unit_ns_(unit_ns) {}

  TimeRange time_range() const override { return indexes_->time_range(); }
  int64_t bucket_unit_ns() const override { return unit_ns_; }
  Status Collect(std::span<const uint32_t> rows, const MetricMask& wanted,
                 std::optional<TimeRange> present_in, Hits& hits) const override {
    const size_t before = hits.parts.size();
    VARVE_TRY(indexes_->Collect(rows, wanted, present_in, hits));
    for (Part& part : std::span(hits.parts).subspan(before)) part.holds_buckets = true;
    return {};
  }
  std::unique_ptr<PartReader> NewReader() const override {
    return std::make_unique<BucketReader>(indexes_->NewReader(), buckets_);
  }

  uint32_t row_count() const override { return indexes_->row_count(); }
  std::span<const Label> labels() const override { return indexes_->labels(); }
  std::span<const StoredMetric> metrics() const override { return indexes_->metrics(); }
  bool AllPresentIn(TimeRange range) const override { return indexes_->AllPresentIn(range); }
  double EstimateSamplesPerSeries(TimeRange range) const override {
    return indexes_->EstimateSamplesPerSeries(range);
  }
  Result<RowSet> RowsWithTag(const Matcher& matcher, bool fits) const override {
    return indexes_->RowsWithTag(matcher, fits);
  }
  Result<RowSet> RowsWithMeasurement(std::span<const uint32_t> labels) const override {
    return indexes_->RowsWithMeasurement(labels);
  }
  std::vector<uint32_t> MetricsNamed(const Matcher& matcher) const override {
    return indexes_->MetricsNamed(matcher);
  }
  void SortRows(Buffer<uint32_t>& rows, std::span<const uint32_t> label_rank) const override {
    indexes_->SortRows(rows, label_rank);
  }

 private:
  const std::shared_ptr<const Source> indexes_;
  const std::span<const Bucket> buckets_;
  const int64_t unit_ns_;
};

}  // namespace

std::shared_ptr<const Source> OpenBuckets(std::shared_ptr<const TableView> table,
                                          const Entries& entries, std::span<const Bucket> buckets) {
  int64_t unit_ns = 0;
  for (const Word index : entries.words) unit_ns = CommonMultiple(unit_ns, buckets[index].width_ns);
  Head head;
  head.Apply(std::move(table), entries);
  return std::make_shared<const BucketSource>(OpenSource(head.View()), buckets, unit_ns);
}

}  // namespace varve::engine
