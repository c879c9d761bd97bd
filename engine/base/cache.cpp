#include "engine/base/cache.h"

namespace varve::engine {

void Cache::EraseFile(uint64_t file) {
  const std::lock_guard lock(mutex_);
  auto place = index_.lower_bound({file, 0, 0});
  while (place != index_.end() && place->first.file == file) place = Erase(place);
}

Cache::Usage Cache::usage() const {
  const std::lock_guard lock(mutex_);
  return usage_;
}

std::shared_ptr<const void> Cache::Find(Key key) {
  const std::lock_guard lock(mutex_);
  const auto place = index_.find(key);
  if (place == index_.end()) {
    ++usage_.misses;
    return nullptr;
  }
  ++usage_.hits;
  entries_.splice(entries_.begin(), entries_, place->second);
  return place->second->item;
}

void Cache::Insert(Key key, std::shared_ptr<const void> item, size_t bytes) {
  const std::lock_guard lock(mutex_);
  if (bytes > capacity_bytes_ || index_.contains(key)) return;
  entries_.push_front({key, std::move(item), bytes});
  index_.emplace(key, entries_.begin());
  usage_.bytes += bytes;
  while (usage_.bytes > capacity_bytes_) Erase(index_.find(entries_.back().key));
}

Cache::Index::iterator Cache::Erase(Index::iterator place) {
  usage_.bytes -= place->second->bytes;
  entries_.erase(place->second);
  return index_.erase(place);
}

}  // namespace varve::engine
