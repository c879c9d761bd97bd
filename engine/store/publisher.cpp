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
      sealed_through_(manifest.sealed_through) {}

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

Status Publisher::Commit(std::optional<LiveChunk> fresh, const Edit& edit) {
  const std::lock_guard lock(mutex_);
  const std::shared_ptr<const Chunks> before = inventory_.chunks();
  Chunks live = *before;
  const Result<Manifest> manifest = Prepare(live, fresh, edit);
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
  while (sealed_through_ < manifest->sealed_through) folder_.log.Discard(++sealed_through_);
  reserve_.Refit();
  return {};
}

Result<Manifest> Publisher::Prepare(Chunks& live, std::optional<LiveChunk>& fresh,
                                    const Edit& edit) {
  VARVE_TRY(edit(live, fresh));
  Manifest manifest{sealed_through_, next_chunk_, grace_.Mark(), ledger_.Records()};
  if (fresh) {
    manifest.sealed_through = std::max(sealed_through_, (*fresh)->summary().segments.last);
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
