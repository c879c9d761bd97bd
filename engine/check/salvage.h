#pragma once

#include <optional>

#include "engine/base/thread_pool.h"
#include "engine/check/chunk_damage.h"
#include "engine/head/head.h"

namespace varve::engine {

// Writes every block of a damaged chunk that can still be read as chunk `number`, to stand in its
// place. There is no file if nothing is left.
Result<std::optional<ChunkRecord>> Salvage(const NumberedFiles& files, const ChunkRecord& record,
                                           const ChunkDamage& damage, uint64_t number,
                                           ThreadPool& threads);

// Writes what was read of a log segment as chunk `number`, as a server would.
Result<ChunkRecord> Seal(std::shared_ptr<const HeadView> head, uint64_t segment,
                         const NumberedFiles& files, uint64_t number, ThreadPool& threads);

}  // namespace varve::engine
