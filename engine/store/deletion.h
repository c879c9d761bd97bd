#pragma once

#include <optional>

#include "engine/database.h"
#include "engine/store/sealer.h"

namespace varve::engine {

// Database::Delete. Whatever a head has of the range is sealed first, so tombstones lie on chunks
// only, and no later write can be under one. `in_commit` is called as the manifest is made.
Result<std::optional<BucketCut>> DeleteRange(const Tombstone& tombstone, Inventory& inventory,
                                             Sealer& sealer, Publisher& publisher, Cache& cache,
                                             const std::function<void()>& in_commit);

}  // namespace varve::engine
