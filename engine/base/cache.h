#pragma once

#include <compare>
#include <condition_variable>
#include <cstdint>
#include <list>
#include <map>
#include <memory>
#include <mutex>

#include "engine/base/status.h"

namespace varve::engine {

// Keeps what was read and decoded most recently, up to a number of bytes. An item that is evicted
// lives on for as long as someone holds it. Thread-safe.
class Cache {
 public:
  struct Key {
    uint64_t file;
    uint64_t offset;  // Where the item lies in the file.
    uint8_t kind;     // Each kind has one type.

    auto operator<=>(const Key&) const = default;
  };

  struct Usage {
    uint64_t bytes = 0;
    uint64_t hits = 0;
    uint64_t misses = 0;
  };

  // The right to hold large items for a while. They outlive their eviction, so without it any
  // number of readers could each hold a cache's worth. A thread may have one at a time.
  class Turn {
   public:
    // Waits until all turns fit in half the cache, or this is the only one.
    Turn(Cache& cache, size_t bytes);
    Turn(const Turn&) = delete;
    ~Turn();

   private:
    Cache& cache_;
    const size_t bytes_;
  };

  explicit Cache(size_t capacity_bytes) : capacity_bytes_(capacity_bytes) {}

  // Gives up so much of its capacity for good.
  void Cede(size_t bytes);

  // On a miss, `load` fills in a new T and returns a Status. No lock is held meanwhile.
  template <typename T, typename Load>
  Result<std::shared_ptr<const T>> GetOrLoad(Key key, Load load) {
    if (auto found = Find(key)) return std::static_pointer_cast<const T>(std::move(found));
    auto item = std::make_shared<T>();
    VARVE_TRY(load(*item));
    Insert(key, item, sizeof(T) + item->memory_bytes());
    return item;
  }

  void EraseFile(uint64_t file);
  Usage usage() const;

 private:
  struct Entry {
    Key key;
    std::shared_ptr<const void> item;
    size_t bytes;
  };
  using Entries = std::list<Entry>;
  using Index = std::map<Key, Entries::iterator>;

  std::shared_ptr<const void> Find(Key key);
  void Insert(Key key, std::shared_ptr<const void> item, size_t bytes);
  void Trim();
  Index::iterator Erase(Index::iterator place);

  size_t capacity_bytes_;
  mutable std::mutex mutex_;
  Entries entries_;  // The most recently used first.
  Index index_;
  Usage usage_;
  size_t turn_bytes_ = 0;
  std::condition_variable turn_ended_;
};

}  // namespace varve::engine
