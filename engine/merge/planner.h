#pragma once

#include <cstdint>
#include <span>

#include "engine/chunk/chunk.h"

namespace varve::engine {

// What one merge may take in.
struct MergeLimits {
  static MergeLimits For(uint64_t memory_bytes);

  bool Allow(const MergeLimits& load) const {
    return load.file_bytes <= file_bytes && load.series_bytes <= series_bytes &&
           load.index_bytes <= index_bytes;
  }

  uint64_t file_bytes;    // Keeps a merge short, and expiry by whole files fine-grained.
  uint64_t series_bytes;  // One series is decoded whole.
  uint64_t index_bytes;   // The dictionaries of all inputs are in memory at once.
};

// What a rewrite holds in memory for one input.
uint64_t IndexBytesOf(const ChunkSummary& summary);

// How much rewriting a merge has to be worth.
enum class Urge : uint8_t {
  kBusy,   // Writes are pouring in: merge seldom, and many chunks at once.
  kQuiet,  // There is time to spare: merge a few alike, and repack drafts.
  kFull,   // Merge as far as the limits allow.
};

struct MergeCandidate {
  const ChunkRecord* record;
  bool damaged;  // It stays as it is, and nothing merges across it.
};

// Chooses chunks to rewrite as one; none if nothing is worth it. They are adjacent in log order,
// or an overwritten value could come back.
std::span<const MergeCandidate> PlanMerge(std::span<const MergeCandidate> chunks, Urge urge,
                                          const MergeLimits& limits);

// Whether these drafts make a chunk so small that it will soon be merged again, and so may as well
// be packed for speed.
bool MakeAnotherDraft(std::span<const ChunkRecord> inputs, const MergeLimits& limits);

}  // namespace varve::engine
