#include "engine/store/live_chunk.h"

#include <algorithm>
#include <tuple>

#include "engine/chunk/chunk_source.h"

namespace varve::engine {

LiveChunk::LiveChunk(std::shared_ptr<const Chunk> chunk, Tombstones tombstones)
    : chunk_(std::move(chunk)),
      erasures_(tombstones.empty() ? nullptr : std::make_shared<Erasures>(std::move(tombstones))) {}

const Tombstones& LiveChunk::tombstones() const {
  static const Tombstones none;
  return erasures_ ? erasures_->tombstones() : none;
}

bool LiveChunk::IsErasedWhole() const {
  return std::ranges::any_of(tombstones(), [this](const auto& tombstone) {
    return tombstone->ErasesAllOf(chunk_->summary().time_range);
  });
}

LiveChunk LiveChunk::With(const Tombstones& more) const {
  Tombstones all = tombstones();
  all.insert(all.end(), more.begin(), more.end());
  return LiveChunk(chunk_, std::move(all));
}

Result<std::shared_ptr<const Source>> LiveChunk::Open(Cache& cache) const {
  VARVE_ASSIGN(auto source, OpenSource(chunk_, cache));
  return erasures_ ? erasures_->Apply(std::move(source)) : source;
}

bool IsReadBefore(const ChunkRecord& a, const ChunkRecord& b) {
  const auto place = [](const ChunkRecord& chunk) {
    const ChunkSummary& summary = chunk.summary;
    return std::tuple(-summary.tier_ns, summary.segments.first, summary.time_range.first,
                      chunk.number);
  };
  return place(a) < place(b);
}

void SortForReading(Chunks& chunks) {
  std::ranges::sort(chunks, IsReadBefore, [](const LiveChunk& chunk) { return chunk->record(); });
}

Result<Sources> OpenAll(const Chunks& chunks, Cache& cache) {
  Sources sources;
  for (const LiveChunk& chunk : chunks) {
    if (chunk.IsErasedWhole()) continue;
    VARVE_ASSIGN(sources.emplace_back(), chunk.Open(cache));
  }
  return sources;
}

SourceWalk WalkOver(std::vector<const LiveChunk*> chunks, Cache& cache, Sources heads) {
  std::erase_if(chunks, std::mem_fn(&LiveChunk::IsErasedWhole));
  return {chunks.size() + heads.size(),
          [&cache, chunks = std::move(chunks),
           heads = std::move(heads)](const SourceWalk::Visit& visit) -> Status {
            for (const LiveChunk* chunk : chunks) {
              const ChunkSummary& summary = (*chunk)->summary();
              const Cache::Turn turn(cache, summary.names * sizeof(Label) + summary.name_bytes);
              VARVE_ASSIGN(const auto source, chunk->Open(cache));
              VARVE_TRY(visit(source));
            }
            for (const auto& head : heads) VARVE_TRY(visit(head));
            return {};
          }};
}

void Bury(const Tombstone& tombstone, const Chunks& targets, Chunks& chunks) {
  const Tombstones shared = {std::make_shared<const Tombstone>(tombstone)};
  for (LiveChunk& chunk : chunks) {
    if (std::ranges::contains(targets, chunk)) chunk = chunk.With(shared);
  }
}

}  // namespace varve::engine
