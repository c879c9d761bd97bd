#pragma once

#include <memory>
#include <vector>

#include "engine/head/head.h"
#include "engine/snapshot.h"
#include "engine/store/live_chunk.h"

namespace varve::engine {

// All that is stored at one moment. The heads are in log order, and come after the chunks.
struct Stock {
  // As Snapshot::Extent. With a `tier_ns`, that tier's chunks and coarser ones are left out.
  Result<TimeRange> Extent(const Tombstone& scope, Cache& cache, int64_t tier_ns = 0) const;

  std::shared_ptr<const Chunks> chunks;
  std::vector<std::shared_ptr<const HeadView>> heads;
};

std::shared_ptr<const Snapshot> MakeSnapshot(Stock stock, Cache& cache);

}  // namespace varve::engine
