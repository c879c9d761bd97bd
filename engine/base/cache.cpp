#include "engine/base/cache.h"

namespace varve::engine {

Cache::Turn::Turn(Cache& cache, size_t bytes) : cache_(cache), bytes_(bytes) {
  std::unique_lock lock(cache_.mutex_);
  cache_.turn_ended_.wait(lock, [&] {
    return cache_.turn_bytes_ == 0 || cache_.turn_bytes_ + bytes_ <= cache_.capacity_bytes_ / 2;
  });
  cache_.turn_bytes_ += bytes_;
}

Cache::Turn::~Turn() {
  const std::lock_guard lock(cache_.mutex_);
  cache_.turn_bytes_ -= bytes_;
  cache_.turn_ended_.notify_all();
}

void Cache::Cede(size_t bytes) {
  const std::lock_guard lock(mutex_);
  capacity_bytes_ -= bytes;
  Trim();
}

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
  Trim();
}

void Cache::Trim() {
  while (usage_.bytes > capacity_bytes_) Erase(index_.find(entries_.back().key));
}

Cache::Index::iterator Cache::Erase(Index::iterator place) {
  usage_.bytes -= place->second->bytes;
  entries_.erase(place->second);
  return index_.erase(place);
}

}  // namespace varve::engine
