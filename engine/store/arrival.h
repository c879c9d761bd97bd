#pragma once

#include "engine/aggregate/ledger.h"
#include "engine/retention/grace.h"
#include "engine/store/live_chunk.h"

namespace varve::engine {

// Tells the policies and the aggregates of a chunk's samples, as a write tells them of its own.
Status NoteArrival(const LiveChunk& chunk, Cache& cache, Grace& grace, Ledger& ledger);

}  // namespace varve::engine
