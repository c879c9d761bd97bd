#include "engine/store/publisher.h"

#include <algorithm>

namespace varve::engine {

Publisher::Publisher(const DataFolder& folder, const Manifest& manifest, Inventory& inventory,
                     Cache& cache)
    : folder_(folder),
      inventory_(inventory),
      cache_(cache),
      next_chunk_(manifest.next_chunk),
      sealed_through_(manifest.sealed_through) {}

Status Publisher::Publish(const RewriteOrder& order, ThreadPool& threads) {
  VARVE_ASSIGN(const ChunkRecord record, Rewrite(order, folder_.chunks, next_chunk_++, threads));
  return Install(std::make_shared<const Chunk>(folder_.chunks, cache_, record));
}

Status Publisher::Install(const std::shared_ptr<const Chunk>& chunk) {
  const std::lock_guard lock(mutex_);
  const SegmentRange segments = chunk->summary().segments;
  Chunks live = {chunk};
  Chunks replaced = in_doubt_;
  const std::shared_ptr<const Chunks> before = inventory_.chunks();
  for (const auto& other : *before) {
    (segments.Contains(other->summary().segments) ? replaced : live).push_back(other);
  }
  std::ranges::sort(live, {}, [](const auto& each) { return each->summary().segments.first; });

  Manifest manifest{std::max(sealed_through_, segments.last), next_chunk_};
  for (const auto& each : live) manifest.chunks.push_back(each->record());
  if (Status prepared = folder_.manifest.Prepare(manifest.Encode().view()); !prepared.ok()) {
    chunk->Retire();
    return prepared;
  }
  in_doubt_.push_back(chunk);
  VARVE_TRY(folder_.manifest.Publish());
  in_doubt_.clear();

  inventory_.SetChunks(std::make_shared<const Chunks>(std::move(live)));
  for (const auto& each : replaced) each->Retire();
  while (sealed_through_ < manifest.sealed_through) folder_.log.Discard(++sealed_through_);
  return {};
}

}  // namespace varve::engine
