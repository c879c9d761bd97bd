#include "engine/store/publisher.h"

#include <algorithm>
#include <set>

namespace varve::engine {

Publisher::Publisher(const DataFolder& folder, const Manifest& manifest, Inventory& inventory,
                     Cache& cache, Grace& grace, Ledger& ledger, Reserve& reserve)
    : folder_(folder),
      inventory_(inventory),
      cache_(cache),
      grace_(grace),
      ledger_(ledger),
      reserve_(reserve),
      next_chunk_(manifest.next_chunk),
      manifest_(manifest) {}

Status Publisher::Publish(const RewriteOrder& order, ThreadPool& threads, const Edit& edit) {
  const Edit guarded = [&](auto&&... arguments) {
    // The chunk of a tier adds to the data until its originals are purged.
    if (order.downsample) VARVE_TRY(reserve_.CheckRoomToPurge());
    return edit(arguments...);
  };
  return reserve_.LendIfNeeded([&] { return PublishInSpareRoom(order, threads, guarded); });
}

Status Publisher::Publish(const Edit& edit) {
  return reserve_.LendIfNeeded([&] { return Commit(std::nullopt, edit); });
}

Status Publisher::PublishInSpareRoom(const RewriteOrder& order, ThreadPool& threads,
                                     const Edit& edit) {
  VARVE_ASSIGN(const auto record, Rewrite(order, folder_.chunks, next_chunk_++, threads));
  if (!record) return Commit(std::nullopt, edit);
  return Commit(LiveChunk(std::make_shared<const Chunk>(folder_.chunks, cache_, *record)), edit);
}

Edition Publisher::Latest() {
  const std::lock_guard lock(mutex_);
  return {manifest_, inventory_.chunks()};
}

Status Publisher::Commit(std::optional<LiveChunk> fresh, const Edit& edit) {
  const std::lock_guard lock(mutex_);
  const std::shared_ptr<const Chunks> before = inventory_.chunks();
  Chunks live = *before;
  Result<Manifest> manifest = Prepare(live, fresh, edit);
  if (fresh && !manifest.ok()) (*fresh)->Retire();
  if (fresh && manifest.ok()) in_doubt_.push_back(*fresh);
  const Status published = manifest.ok() ? folder_.manifest.Publish() : manifest.status();
  ledger_.Conclude(published.ok());
  VARVE_TRY(published);
  ledger_.NoteTiers(live);

  std::set<const Chunk*> listed;
  for (const LiveChunk& chunk : live) listed.insert(&*chunk);
  for (const Chunks* chunks : {before.get(), &std::as_const(in_doubt_)}) {
    for (const LiveChunk& chunk : *chunks) {
      if (!listed.contains(&*chunk)) chunk->Retire();
    }
  }
  in_doubt_.clear();
  inventory_.SetChunks(std::move(live), manifest->sealed_through);
  uint64_t discarded = std::exchange(manifest_, *std::move(manifest)).sealed_through;
  while (discarded < manifest_.sealed_through) folder_.log.Discard(++discarded);
  reserve_.Refit();
  return {};
}

Result<Manifest> Publisher::Prepare(Chunks& live, std::optional<LiveChunk>& fresh,
                                    const Edit& edit) {
  VARVE_TRY(edit(live, fresh));
  Manifest manifest{manifest_.sealed_through, next_chunk_, grace_.Mark(), ledger_.Records()};
  if (fresh) {
    manifest.sealed_through = std::max(manifest.sealed_through, (*fresh)->summary().segments.last);
    live.push_back(*fresh);
    SortForReading(live);
  }
  for (const LiveChunk& chunk : live) {
    manifest.chunks.push_back({chunk->record(), chunk.tombstones()});
  }
  const Bytes encoded = manifest.Encode();
  VARVE_TRY(folder_.manifest.Prepare(encoded.view()));
  reserve_.NoteManifest(encoded.size());
  return manifest;
}

}  // namespace varve::engine
