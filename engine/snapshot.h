#pragma once

// The one interface through which stored data is read.

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/base/status.h"
#include "engine/base/time.h"
#include "engine/model/label.h"
#include "engine/model/matcher.h"
#include "engine/model/metric.h"
#include "engine/model/value.h"

namespace varve::engine {

// What it points to lives as long as the Selection that holds it.
struct Series {
  const Metric* metric;
  Tags tags;
  bool may_hold_text;  // False if no sample is a string.
};

// Reads the series of one Selection, which must outlive it. For one thread at a time. What a read
// returns is valid until the next. Reading series in rising order is fastest.
class SeriesReader {
 public:
  virtual ~SeriesReader() = default;

  // Reads take a `range` within the selection's. They fail with kLimit, before allocating, if that
  // means decoding more than the reader's `max_samples`: the caller may then split the range. They
  // fail with kCorruption if a needed block is damaged.

  // The samples in `range`, which is first widened to hold any bucket that it overlaps.
  virtual Result<NumericSamples> ReadNumbers(size_t series, TimeRange range) = 0;
  // The same, for a caller that needs only a Bucket's worth of what each window holds. Long runs of
  // samples that no window's edge falls in may come as buckets of no width, and samples just
  // outside the range may come too. This pays where a step has some thousands of samples.
  virtual Result<NumericSamples> SkimNumbers(size_t series, TimeRange range,
                                             const WindowGrid& /*windows*/) {
    return ReadNumbers(series, range);
  }
  // Exactly the samples in `range`, and the buckets whose last sample was in it.
  virtual Result<TypedSamples> ReadTyped(size_t series, TimeRange range) = 0;
};

// The series that a selector names, each once, in no promised order. Threads may share one. It
// keeps what it needs alive, so it may outlive its Snapshot.
class Selection {
 public:
  virtual ~Selection() = default;

  virtual std::span<const Series> series() const = 0;
  // A rough count of the samples that reading everything would decode, for splitting work.
  virtual uint64_t estimated_samples() const = 0;
  // Whether a tier may hold some of it.
  virtual bool has_buckets() const { return false; }
  virtual std::unique_ptr<SeriesReader> NewReader(size_t max_samples) const = 0;
};

struct SelectOptions {
  TimeRange range;
  // Leaves out every series with no sample in the range. Otherwise some may be included, which is
  // cheaper for a caller that reads them anyway.
  bool only_present = false;
  // Selecting more fails with kLimit.
  size_t max_series = SIZE_MAX;
};

// The database at one moment: it holds every write acknowledged before it was taken, and of any
// other write all or nothing. Threads may share one. Matchers see stored labels only.
class Snapshot {
 public:
  virtual ~Snapshot() = default;

  // The series that satisfy any of `selectors`.
  virtual Result<std::unique_ptr<Selection>> Select(std::span<const Selector> selectors,
                                                    const SelectOptions& options) const = 0;

  // Both are sorted, and cover the series that have a sample in `range` and satisfy any of
  // `selectors`; with no selector, all that have one. __name__ counts as a label.
  virtual Result<std::vector<std::string>> LabelNames(std::span<const Selector> selectors,
                                                      TimeRange range) const = 0;
  virtual Result<std::vector<std::string>> LabelValues(std::string_view name,
                                                       std::span<const Selector> selectors,
                                                       TimeRange range) const = 0;
};

}  // namespace varve::engine
