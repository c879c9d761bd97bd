#include "engine/read/extent_finder.h"

#include "engine/read/scan.h"

namespace varve::engine {

Result<TimeRange> ExtentFinder::ExtentIn(const Part& part, TimeRange range) {
  if (!reader_) reader_ = source_.NewReader();
  const std::tuple key(part.times, part.kept, range.first, range.last);
  if (const auto known = known_.find(key); known != known_.end()) return known->second;

  const TimeRange all;
  TimeRange extent = TimeRange::Empty();
  for (const TimeRange& kept : part.kept ? part.kept->Overlapping(range) : std::span(&all, 1)) {
    VARVE_ASSIGN(const TimeRange found, reader_->ExtentIn(part, range.Within(kept)));
    extent.Include(found);
  }
  constexpr size_t kMaxKnown = 8192;
  if (known_.size() == kMaxKnown) known_.clear();
  if (reader_->SharesTimes()) known_.emplace(key, extent);
  return extent;
}

Result<bool> ExtentFinder::IsPresent(const Part& part, TimeRange range) {
  if (part.holds_buckets) range.last = CeilTo(range.last, source_.bucket_unit_ns());
  VARVE_ASSIGN(const TimeRange extent, ExtentIn(part, range));
  return !extent.empty();
}

Result<TimeRange> FindExtent(const Source& source, const Tombstone& scope, Search search) {
  TimeRange extent = TimeRange::Empty();
  ExtentFinder extents(source);
  Hits hits;
  const auto take_hits = [&]() -> Status {
    for (size_t i = 0; i < hits.series.size(); ++i) {
      if (scope.Excepts(*hits.series[i].metric, hits.series[i].tags)) continue;
      VARVE_ASSIGN(const TimeRange found, extents.ExtentIn(hits.parts[i], scope.range));
      extent.Include(found);
      if (search == Search::kUntilOne && !found.empty()) {
        return {StatusCode::kCanceled, "found one"};
      }
    }
    hits.Clear();
    return {};
  };
  for (const Selector& selector : scope.selectors) {
    const Status scanned = Scan(source, selector, std::nullopt, hits, take_hits);
    if (scanned.code() == StatusCode::kCanceled) break;
    VARVE_TRY(scanned);
  }
  return extent;
}

}  // namespace varve::engine
