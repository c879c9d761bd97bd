#pragma once

#include <memory>

#include "engine/chunk/chunk.h"
#include "engine/read/source.h"

namespace varve::engine {

// `cache` must outlive the source.
Result<std::shared_ptr<const Source>> OpenSource(std::shared_ptr<const Chunk> chunk, Cache& cache);

}  // namespace varve::engine
