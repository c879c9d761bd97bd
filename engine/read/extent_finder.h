#pragma once

#include <map>
#include <memory>
#include <tuple>

#include "engine/erase/tombstone.h"
#include "engine/read/source.h"

namespace varve::engine {

// Tells when the parts of one source have samples, from their times alone. For one thread.
class ExtentFinder {
 public:
  explicit ExtentFinder(const Source& source) : source_(source) {}

  // From the first to the last of the part's times in `range` that were not erased. A bucket's time
  // is its last sample's.
  Result<TimeRange> ExtentIn(const Part& part, TimeRange range);
  // Whether it has a sample in `range`, or a bucket that may stand for one.
  Result<bool> IsPresent(const Part& part, TimeRange range);

 private:
  const Source& source_;
  std::unique_ptr<PartReader> reader_;
  std::map<std::tuple<uint64_t, const TimeRanges*, Timestamp, Timestamp>, TimeRange> known_;
};

enum class Search : uint8_t { kAllSeries, kUntilOne };

// From the first to the last time that `source` has of what `scope` would erase.
Result<TimeRange> FindExtent(const Source& source, const Tombstone& scope, Search search);

}  // namespace varve::engine
