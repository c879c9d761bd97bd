#pragma once

// What chunks still hold of the series and times that a tombstone would erase.

#include <cstdint>

#include "engine/store/live_chunk.h"

namespace varve::engine {

// From the first to the last such sample, or last sample of a bucket.
Result<TimeRange> ExtentOf(const Chunks& chunks, const Tombstone& scope, Cache& cache);
// A chunk that is too damaged to tell is among them.
Result<Chunks> ChunksWithAny(const Chunks& chunks, const Tombstone& scope, Cache& cache);
// A common multiple of the widths of those series' buckets that may overlap the range, or 0.
Result<int64_t> BucketUnitAround(const Chunks& chunks, Tombstone scope, Cache& cache);

}  // namespace varve::engine
