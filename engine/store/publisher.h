#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <mutex>
#include <optional>

#include "engine/aggregate/ledger.h"
#include "engine/merge/rewrite.h"
#include "engine/retention/grace.h"
#include "engine/store/data_folder.h"
#include "engine/store/inventory.h"
#include "engine/store/reserve.h"

namespace varve::engine {

// A manifest, and the chunks that it lists, whose files stay for as long as it does.
struct Edition {
  Manifest manifest;
  std::shared_ptr<const Chunks> chunks;
};

// Changes the list of chunks, first in the manifest and then in the inventory. Thread-safe.
class Publisher {
 public:
  // Edits a copy of the list while nothing else can change it. `fresh` is the chunk that was
  // written, if any, and is added afterwards.
  using Edit = std::function<Status(Chunks& live, std::optional<LiveChunk>& fresh)>;

  static Status KeepAll(Chunks&, std::optional<LiveChunk>&) { return {}; }

  Publisher(const DataFolder& folder, const Manifest& manifest, Inventory& inventory, Cache& cache,
            Grace& grace, Ledger& ledger, Reserve& reserve);

  // After a failure of either, or of `edit`, all stays as it was. Otherwise the files of dropped
  // chunks go, and so do the heads and log segments that a new chunk holds. On a full disk they
  // draw on the reserve, and `edit` may then be called twice.
  Status Publish(const RewriteOrder& order, ThreadPool& threads, const Edit& edit);
  Status Publish(const Edit& edit);

  // For work that frees no space, and so must make do without the reserve.
  Status PublishInSpareRoom(const RewriteOrder& order, ThreadPool& threads, const Edit& edit);
  Edition Latest();
  Reserve& reserve() { return reserve_; }

 private:
  Status Commit(std::optional<LiveChunk> fresh, const Edit& edit);
  // Edits `live`, and writes the next manifest beside the present one.
  Result<Manifest> Prepare(Chunks& live, std::optional<LiveChunk>& fresh, const Edit& edit);

  const DataFolder& folder_;
  Inventory& inventory_;
  Cache& cache_;
  Grace& grace_;
  Ledger& ledger_;
  Reserve& reserve_;
  std::atomic<uint64_t> next_chunk_;

  std::mutex mutex_;  // Guards the rest, and the manifest.
  Manifest manifest_;
  Chunks in_doubt_;  // Not live, but the manifest on disk may list them until it is next replaced.
};

}  // namespace varve::engine
