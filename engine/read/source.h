#pragma once

// What a head and a chunk have in common. Queries, sealing and merging all read through it.

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "compression/buffer.h"
#include "engine/base/time_ranges.h"
#include "engine/index/row_set.h"
#include "engine/snapshot.h"

namespace varve::engine {

// A row's first label holds its measurement, under a name that no tag can have.
inline constexpr std::string_view kMeasurementLabel;

struct StoredMetric : Metric {
  uint32_t measurement_label;
  // False if a protocol without fields named it. Its field is then kValueField.
  bool spelled;

  // As in a WriteBatch.
  std::string_view written_field() const { return spelled ? field : std::string_view(); }
  // Tells apart the metrics of one name, of which the measurement is a prefix.
  uint64_t spelling() const { return measurement.size() << 1 | (spelled ? 1 : 0); }
};

// Requires: a Source found the series.
inline const StoredMetric& MetricOf(const Series& series) {
  return static_cast<const StoredMetric&>(*series.metric);
}

// Where one source keeps one series' samples, or its buckets. Only that source can interpret it.
struct Part {
  uint64_t times;
  uint64_t values;
  uint32_t size;  // Grows with the work of reading it.
  uint32_t source : 31;
  bool holds_buckets : 1;
  const TimeRanges* kept;  // The times that were not erased. Null for all.
};

// Series that a source found. Those of one row are adjacent, and their tags share an address. One
// that has both samples and buckets comes twice, in that order.
struct Hits {
  std::vector<Series> series;
  Buffer<Part> parts;                             // One for each series.
  std::vector<std::shared_ptr<const void>> pins;  // What the tags point into.
  size_t pinned_bytes = 0;

  void Clear() {
    series.clear();
    parts.clear();
    Unpin();
  }
  void Unpin() {
    pins.clear();
    pinned_bytes = 0;
  }
};

// Whether each metric of a source is wanted. Empty wants them all.
using MetricMask = std::vector<bool>;

using Texts = std::vector<std::string_view>;

class Interleaving;

// How many series ahead of a read its parts are prefetched.
inline constexpr size_t kPrefetchSeries = 16;

// Reads the parts of one source, erased times included. For one thread.
class PartReader {
 public:
  struct Times {
    std::span<const Timestamp> times;  // Valid until the next Seek.
    bool rising;                       // If not, they are in the order written.
    bool changed;                      // False if the last Seek gave the same times.
  };

  virtual ~PartReader() = default;

  // Hints that the part is about to be sought.
  virtual void Prefetch(const Part& /*part*/) {}

  // Finds the part's samples in `range`, and perhaps some around it. Fails with kLimit if they
  // number more than `max_samples`.
  virtual Result<Times> Seek(const Part& part, TimeRange range, size_t max_samples) = 0;

  // Both fill in a value for each time of the last Seek. The first returns false if it knows that
  // no value is NaN. Its histograms last until the next read. The second appends to `text_pool`.
  virtual Result<bool> ReadNumbers(double* values) = 0;
  virtual Status ReadTyped(ValueType* types, Word* words, Bytes& text_pool) = 0;
  // In their place, for a part that holds buckets. Its times are those of their last samples.
  virtual Status ReadBuckets(Bucket* buckets) = 0;

  // These two end what the last Seek began. The first gives the part's first and last time in
  // `range`.
  virtual Result<TimeRange> ExtentIn(const Part& part, TimeRange range) = 0;
  // As Lane::Skim, for one part.
  virtual Result<bool> Skim(const Part& part, TimeRange range, const WindowGrid& windows,
                            size_t max_samples, Interleaving& out) = 0;

  // Whether parts with equal `times` have equal times.
  virtual bool SharesTimes() const = 0;
};

// Immutable and thread-safe. Rows, labels and metrics are named by their index.
class Source {
 public:
  virtual ~Source() = default;

  virtual uint32_t row_count() const = 0;
  // These may include some that no sample here has.
  virtual std::span<const Label> labels() const = 0;
  virtual std::span<const StoredMetric> metrics() const = 0;

  // Holds all of its times.
  virtual TimeRange time_range() const = 0;
  // A common multiple of the widths of its buckets, or 0 if it has none.
  virtual int64_t bucket_unit_ns() const = 0;

  // True only if each label and metric has a sample in `range`.
  virtual bool AllPresentIn(TimeRange range) const = 0;
  // The values of the label `name`, or with none the labels' names, that have a sample in `range`.
  // They may repeat. Nothing if it takes a scan to tell.
  virtual std::optional<Texts> ListPresent(std::optional<std::string_view> /*name*/,
                                           TimeRange /*range*/) const {
    return std::nullopt;
  }
  virtual double EstimateSamplesPerSeries(TimeRange range) const = 0;

  // The rows that have the matcher's label, with a value that fits its pattern or, if `fits` is
  // false, does not.
  virtual Result<RowSet> RowsWithTag(const Matcher& matcher, bool fits) const = 0;
  virtual Result<RowSet> RowsWithMeasurement(std::span<const uint32_t> labels) const = 0;
  // The metrics whose name satisfies the matcher.
  virtual std::vector<uint32_t> MetricsNamed(const Matcher& matcher) const = 0;

  // Sorts rows, which come rising, by their lists of label_rank[label]. It may drop those that have
  // no samples, whose labels may have any rank.
  virtual void SortRows(Buffer<uint32_t>& rows, std::span<const uint32_t> label_rank) const = 0;

  // Appends the wanted series of `rows`, leaving each part's `source` to the caller. With
  // `present_in`, only those that have a sample in that range.
  virtual Status Collect(std::span<const uint32_t> rows, const MetricMask& wanted,
                         std::optional<TimeRange> present_in, Hits& hits) const = 0;

  virtual std::unique_ptr<PartReader> NewReader() const = 0;

  // The memory that its labels and metrics take, if they were loaded for it.
  virtual size_t index_bytes() const { return 0; }
  // A source that lets that memory go, and serves only NewReader, time_range and bucket_unit_ns.
  // Requires: index_bytes() > 0.
  virtual std::shared_ptr<const Source> WithoutIndex() const { return nullptr; }
};

// Oldest first: where two hold a sample of one series and time, the later one's counts.
using Sources = std::vector<std::shared_ptr<const Source>>;

// Sources in that order, opened one at a time, since their indexes may not all fit in memory.
struct SourceWalk {
  using Visit = std::function<Status(const std::shared_ptr<const Source>&)>;

  size_t count;
  std::function<Status(const Visit&)> run;  // Ends at the first failure.
};

// What a PartReader returns past `max_samples`.
Status TooManySamples();

// The share of `held` that `wanted` covers, from 0 to 1.
double ShareCovered(TimeRange held, TimeRange wanted);

}  // namespace varve::engine
