#pragma once

// The one interface through which stored data is read.

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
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

namespace varve {
class ThreadPool;
}  // namespace varve

namespace varve::engine {

class StoredSteps;

// What a read may use, for its series and for the steps of aggregates that it evaluates on the
// spot. Needing more memory fails with kLimit.
struct Budget {
  ThreadPool* threads = nullptr;  // Null for the database's own, and its own bound on memory.
  size_t memory_bytes = SIZE_MAX;
  std::function<Status()> poll;  // If set, it is called often, and its failure ends the work.

  Status Poll() const { return poll ? poll() : Status(); }
};

// What was read to give an answer.
struct ReadAccount {
  struct Steps {
    std::string aggregate;   // Its name.
    bool automatic = false;  // It stood in for its expression, and was not asked for by name.
    uint64_t stored = 0;
    uint64_t evaluated = 0;  // On the spot.
  };

  void Add(const ReadAccount& more);

  uint64_t raw_samples = 0;
  uint64_t tier_buckets = 0;
  std::vector<Steps> steps;
  std::vector<std::string> failures;  // Of aggregates that were left out for it.
};

// What it points to lives as long as the Selection that holds it.
struct Series {
  const Metric* metric;
  Tags tags;
  bool may_hold_text;                // False if no sample is a string.
  bool may_hold_histograms = false;  // The same for histograms, in its buckets too.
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
  // What it keeps alive, apart from heads.
  virtual size_t memory_bytes() const { return 2 * series().size_bytes(); }
  virtual std::unique_ptr<SeriesReader> NewReader(size_t max_samples) const = 0;

  // Null unless the selectors named an aggregate. It leaves out what readers go on to read.
  virtual const ReadAccount* aggregates() const { return nullptr; }
  // Whether a series has steps of an aggregate.
  virtual bool HasSteps(size_t /*series*/) const { return false; }
  // For `instants`: if not 0, the series ends each step with a staleness marker, and must be read
  // with this lookback, even where that leaves the selection's range.
  virtual int64_t OwnLookbackNs(size_t /*series*/) const { return 0; }
};

// One of `count` shares into which all series fall, by their labels.
struct Shard {
  uint32_t index = 0;
  uint32_t count = 1;

  static Shard Empty() { return {2, 2}; }

  bool Holds(const Series& series) const;
  std::array<Shard, 2> Halves() const { return {{{index, 2 * count}, {index + count, 2 * count}}}; }
};

struct SelectOptions {
  TimeRange range;
  // Leaves out every series with no sample in the range. Otherwise some may be included, which is
  // cheaper for a caller that reads them anyway.
  bool only_present = false;
  // Selecting more fails with kLimit.
  size_t max_series = SIZE_MAX;
  // Set by a caller that wants only the newest sample at the end of each of these windows.
  std::optional<WindowGrid> instants;
  // The search may end once it has this many. Their samples must then not be read.
  size_t enough_series = SIZE_MAX;
  // For reading, a share at a time, more series than fit in memory.
  Shard shard;
  Budget budget;
  // Leaves out the steps of aggregates that still follow from their inputs.
  bool only_final_steps = false;
};

struct LookupOptions {
  TimeRange range;
  size_t enough_texts = SIZE_MAX;  // Any after the first so many may be left out.
  Budget budget;
};

// The database at one moment: it holds every write acknowledged before it was taken, and of any
// other write all or nothing. Threads may share one. Matchers see stored labels only.
// Aggregates are series like any other.
class Snapshot {
 public:
  virtual ~Snapshot() = default;

  // The series that satisfy any of `selectors`.
  virtual Result<std::unique_ptr<Selection>> Select(std::span<const Selector> selectors,
                                                    const SelectOptions& options) const = 0;

  // Both are sorted, and cover the series that have a sample in the range and satisfy any of
  // `selectors`; with no selector, all that have one. __name__ counts as a label.
  virtual Result<std::vector<std::string>> LabelNames(std::span<const Selector> selectors,
                                                      const LookupOptions& options) const = 0;
  virtual Result<std::vector<std::string>> LabelValues(std::string_view name,
                                                       std::span<const Selector> selectors,
                                                       const LookupOptions& options) const = 0;

  // A part of `range`, or the buckets around it, outside which the series have no sample there.
  virtual Result<TimeRange> Extent(const Selector& /*selector*/, TimeRange range) const {
    return range;
  }

  // Null if no aggregate may stand in for its expression.
  virtual const StoredSteps* stored_steps() const { return nullptr; }
};

}  // namespace varve::engine
