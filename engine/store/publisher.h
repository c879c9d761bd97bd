#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>

#include "engine/merge/rewrite.h"
#include "engine/store/data_folder.h"
#include "engine/store/inventory.h"

namespace varve::engine {

// Writes new chunks and puts them in the place of what they were made from, first in the manifest
// and then in the inventory. Thread-safe.
class Publisher {
 public:
  Publisher(const DataFolder& folder, const Manifest& manifest, Inventory& inventory, Cache& cache);

  // The chunk replaces every chunk and head within the order's segments, and their files go. After
  // a failure, all stays as it was.
  Status Publish(const RewriteOrder& order, ThreadPool& threads);

 private:
  Status Install(const std::shared_ptr<const Chunk>& chunk);

  const DataFolder& folder_;
  Inventory& inventory_;
  Cache& cache_;
  std::atomic<uint64_t> next_chunk_;

  std::mutex mutex_;  // Guards the rest, and the manifest.
  uint64_t sealed_through_;
  Chunks in_doubt_;  // Not live, but the manifest on disk may list them until it is next replaced.
};

}  // namespace varve::engine
