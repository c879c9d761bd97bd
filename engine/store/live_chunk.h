#pragma once

#include <memory>
#include <vector>

#include "engine/chunk/chunk.h"
#include "engine/erase/erasures.h"

namespace varve::engine {

// A chunk that the manifest lists, and the tombstones that lie on it. Cheap to copy.
class LiveChunk {
 public:
  explicit LiveChunk(std::shared_ptr<const Chunk> chunk, Tombstones tombstones = {});

  const Chunk& operator*() const { return *chunk_; }
  const Chunk* operator->() const { return chunk_.get(); }
  const Tombstones& tombstones() const;
  // The same chunk under the same tombstones.
  bool operator==(const LiveChunk&) const = default;
  bool HasFileOf(const LiveChunk& other) const { return chunk_ == other.chunk_; }

  // Whether nothing is left of it, where that is plain without reading it.
  bool IsErasedWhole() const;

  // With these tombstones after its own.
  LiveChunk With(const Tombstones& more) const;
  // What is left of it. `cache` must outlive the source.
  Result<std::shared_ptr<const Source>> Open(Cache& cache) const;

 private:
  std::shared_ptr<const Chunk> chunk_;
  std::shared_ptr<Erasures> erasures_;  // Null if there are no tombstones.
};

// In the order of reading: those of tiers first, the coarsest first and each tier's by time, and
// then those of the log, in its order.
using Chunks = std::vector<LiveChunk>;
bool IsReadBefore(const ChunkRecord& a, const ChunkRecord& b);
void SortForReading(Chunks& chunks);

// Leaves out, unread, those that were erased whole.
Result<Sources> OpenAll(const Chunks& chunks, Cache& cache);
// The same in turn, and then `heads`. The chunks are borrowed.
SourceWalk WalkOver(std::vector<const LiveChunk*> chunks, Cache& cache, Sources heads = {});
// Lays the tombstone on those of `chunks` that are among `targets`.
void Bury(const Tombstone& tombstone, const Chunks& targets, Chunks& chunks);

}  // namespace varve::engine
