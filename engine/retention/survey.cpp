#include "engine/retention/survey.h"

#include <algorithm>

#include "engine/read/extent_finder.h"

namespace varve::engine {
namespace {

Result<TimeRange> ExtentInChunk(const LiveChunk& chunk, const Tombstone& scope, Search search,
                                Cache& cache) {
  if (!chunk->summary().time_range.Overlaps(scope.range)) return TimeRange::Empty();
  VARVE_ASSIGN(const auto source, chunk.Open(cache));
  return FindExtent(*source, scope, search);
}

}  // namespace

Result<TimeRange> ExtentOf(const Chunks& chunks, const Tombstone& scope, Cache& cache) {
  TimeRange extent = TimeRange::Empty();
  for (const LiveChunk& chunk : chunks) {
    VARVE_ASSIGN(const TimeRange found, ExtentInChunk(chunk, scope, Search::kAllSeries, cache));
    extent.Include(found);
  }
  return extent;
}

Result<Chunks> ChunksWithAny(const Chunks& chunks, const Tombstone& scope, Cache& cache) {
  Chunks with_any;
  for (const LiveChunk& chunk : chunks) {
    const Result<TimeRange> found = ExtentInChunk(chunk, scope, Search::kUntilOne, cache);
    if (found.status().code() != StatusCode::kCorruption) VARVE_TRY(found.status());
    if (!found.ok() || !found->empty()) with_any.push_back(chunk);
  }
  return with_any;
}

Result<int64_t> BucketUnitAround(const Chunks& chunks, Tombstone scope, Cache& cache) {
  const TimeRange range = scope.range;
  int64_t unit = 0;
  for (const LiveChunk& chunk : chunks) {
    const int64_t own = chunk->summary().bucket_unit_ns;
    if (own == 0 || CommonMultiple(unit, own) == unit) continue;
    scope.range = WidenToBuckets(range, own);
    VARVE_ASSIGN(const TimeRange found, ExtentInChunk(chunk, scope, Search::kUntilOne, cache));
    if (!found.empty()) unit = CommonMultiple(unit, own);
  }
  return unit;
}

}  // namespace varve::engine
