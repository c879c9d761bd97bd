#pragma once

#include <atomic>
#include <map>
#include <mutex>

#include "engine/base/thread_pool.h"
#include "engine/cluster/layout.h"
#include "engine/cluster/object_cache.h"
#include "engine/store/live_chunk.h"

namespace varve::engine {

// Fails for a damaged one, which then stays where a repair can reach it.
Status UploadChunk(const Chunk& chunk, std::string_view key, ObjectStore& store);

// Opens chunks that are in no folder, each once, and knows which are still in use. Thread-safe.
class RemoteChunks {
 public:
  RemoteChunks(ObjectStore& store, ObjectCache& blocks, Cache& cache)
      : store_(store), blocks_(blocks), cache_(cache) {}

  Cache& cache() const { return cache_; }

  LiveChunk Open(const std::string& key, const Manifest::Entry& entry);
  // One that a peer sent.
  LiveChunk InMemory(std::string bytes, std::string name, const ChunkSummary& summary);

  // Has the store send, side by side, the end of each of these chunks that was never read. That is
  // where reading it starts.
  Status Prefetch(std::span<const LiveChunk> chunks, TimeRange range);
  std::vector<std::string> KeysInUse();

 private:
  ObjectStore& store_;
  ObjectCache& blocks_;
  Cache& cache_;
  std::atomic<uint64_t> next_number_ = 1;  // Writers' own numbers would clash in the cache.
  ThreadPool fetchers_{8};

  std::mutex mutex_;
  std::map<std::string, std::weak_ptr<const Chunk>> open_;
  std::map<uint64_t, std::weak_ptr<const Chunk>> unread_;  // By number.
};

}  // namespace varve::engine
