#pragma once

#include <atomic>
#include <list>
#include <map>
#include <mutex>
#include <string>

#include "engine/base/folder.h"
#include "engine/chunk/paged_file.h"
#include "engine/object_store.h"

namespace varve::engine {

// Reads the chunks in a bucket a block at a time, and keeps on disk the blocks that were used most
// recently. A disk that fails costs only speed. Thread-safe.
class ObjectCache {
 public:
  static constexpr size_t kPagesPerBlock = 16;
  static constexpr size_t kBlockBytes = kPagesPerBlock * kStoredPageBytes;

  ObjectCache(ObjectStore& store, FileSystem& file_system, std::string directory,
              uint64_t capacity_bytes)
      : store_(store),
        files_(file_system, std::move(directory), ".block"),
        capacity_bytes_(capacity_bytes) {}

  // Comes first. Removes what the last run left.
  Status Start();

  Status ReadAt(const std::string& key, uint64_t object_bytes, uint64_t offset,
                std::span<char> out);
  uint64_t bytes() const { return bytes_; }

 private:
  using Place = std::pair<std::string, uint64_t>;  // A key, and a block of that object.

  struct Block {
    Place place;
    uint64_t file;
    size_t bytes;
  };

  std::optional<uint64_t> Find(const Place& place);
  // Where a fetch that needs the blocks of [first, needed_end) had best end.
  uint64_t EndOfFetch(const std::string& key, uint64_t first, uint64_t needed_end);
  void Keep(Place place, std::string_view bytes);

  ObjectStore& store_;
  const NumberedFiles files_;
  const uint64_t capacity_bytes_;
  std::atomic<uint64_t> next_file_ = 1;
  std::atomic<uint64_t> bytes_ = 0;

  std::mutex mutex_;
  std::list<Block> blocks_;  // The most recently used first.
  std::map<Place, std::list<Block>::iterator> index_;
};

}  // namespace varve::engine
