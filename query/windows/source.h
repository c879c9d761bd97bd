#pragma once

#include <memory>
#include <optional>

#include "engine/model/matcher.h"
#include "engine/model/value.h"
#include "query/runtime/operator.h"
#include "query/syntax/expression.h"

namespace varve::query {

// Reads the series of a source, which must outlive it. For one thread at a time.
class SampleReader {
 public:
  virtual ~SampleReader() = default;

  // At least the samples in `range`, valid until the next read. A staleness marker stands wherever
  // the series ends. A `times_stamp` of 0 promises nothing.
  virtual Result<engine::NumericSamples> Read(size_t series, TimeRange range) = 0;

  // The same, but runs of samples that no window's edge falls in may come as buckets.
  virtual Result<engine::NumericSamples> Skim(size_t series, TimeRange range,
                                              const WindowGrid& /*windows*/) {
    return Read(series, range);
  }

  // Whether a read that failed with kLimit may succeed on a part of its range.
  virtual bool reads_in_parts() const { return false; }
};

// How much one read from storage may decode before it fails with kLimit.
enum class ReadSize : uint8_t {
  kModest,   // So little that every thread can hold as much, and work on it.
  kLargest,  // Half of the query's memory.
};

// Series with samples at times of their own, which windows are laid over. Two series may have the
// same labels only if may_repeat() says so.
class SampleSource : public SeriesList {
 public:
  using SeriesList::SeriesList;

  virtual std::unique_ptr<SampleReader> NewReader(ReadSize size) const = 0;
  virtual bool may_repeat() const { return false; }
  // The stored series that one comes from, if any.
  virtual const engine::Series* stored(size_t /*series*/) const { return nullptr; }
  virtual uint64_t estimated_samples() const { return 0; }
  virtual bool has_buckets() const { return false; }
  // Whether some series may have a lookback of their own, which is 0 for the others.
  virtual bool has_own_lookbacks() const { return false; }
  virtual int64_t OwnLookbackNs(size_t /*series*/) const { return 0; }
};

using SourcePtr = std::unique_ptr<SampleSource>;

// The stored series that satisfy `selector` in `range`. `instants` are as in SelectOptions.
Result<SourcePtr> SelectStored(Context& context, const Expression& selector, TimeRange range,
                               std::optional<WindowGrid> instants);

// The points of `inner`, which was planned for `scope`.
SourcePtr SampleSubquery(const Scope& scope, OperatorPtr inner);

// A range vector at every step of a grid.
struct RangeVector {
  SourcePtr source;
  WindowGrid windows;
  size_t position = 0;  // In the query.
};

// Takes the staleness markers out of samples. For one thread.
class StaleFilter {
 public:
  explicit StaleFilter(MemoryCount& memory) : times_(memory), values_(memory) {}

  // What `samples` then points to is valid until the next call.
  void Apply(engine::NumericSamples& samples);

 private:
  Array<Timestamp> times_;
  Array<double> values_;
};

}  // namespace varve::query
