#pragma once

#include <memory>
#include <vector>

#include "engine/chunk/chunk.h"
#include "engine/head/head.h"
#include "engine/snapshot.h"

namespace varve::engine {

using Chunks = std::vector<std::shared_ptr<const Chunk>>;

// Both lists are in log order, and the heads come after the chunks.
std::shared_ptr<const Snapshot> MakeSnapshot(std::shared_ptr<const Chunks> chunks,
                                             std::vector<std::shared_ptr<const HeadView>> heads,
                                             Cache& cache);

}  // namespace varve::engine
