#include "engine/cluster/object_cache.h"

#include <algorithm>

namespace varve::engine {
namespace {

constexpr uint64_t kMaxBlocksPerFetch = 8;

bool IsSoundBlock(std::string_view bytes, uint64_t block) {
  for (size_t page = 0; page * kStoredPageBytes < bytes.size(); ++page) {
    const std::string_view stored = bytes.substr(page * kStoredPageBytes, kStoredPageBytes);
    if (!IsSoundPage(stored, block * ObjectCache::kPagesPerBlock + page)) return false;
  }
  return true;
}

}  // namespace

Status ObjectCache::Start() {
  VARVE_TRY(files_.file_system().CreateDirectories(files_.directory()));
  VARVE_ASSIGN(const std::vector<uint64_t> left, files_.List());
  for (const uint64_t file : left) files_.Discard(file);
  return {};
}

Status ObjectCache::ReadAt(const std::string& key, uint64_t object_bytes, uint64_t offset,
                           std::span<char> out) {
  const uint64_t needed_end = (offset + out.size() + kBlockBytes - 1) / kBlockBytes;
  Bytes fetched;
  while (!out.empty()) {
    const uint64_t block = offset / kBlockBytes;
    const size_t skipped = offset % kBlockBytes;
    size_t filled = std::min(out.size(), kBlockBytes - skipped);
    const std::optional<uint64_t> file = Find({key, block});
    // It may have been evicted since.
    if (!file ||
        !files_.file_system().ReadAt(files_.PathOf(*file), skipped, out.first(filled)).ok()) {
      const uint64_t end = std::min(EndOfFetch(key, block, needed_end) * kBlockBytes, object_bytes);
      fetched.resize(end - block * kBlockBytes);
      VARVE_TRY(store_.ReadAt(key, block * kBlockBytes, fetched));
      for (size_t i = 0; i * kBlockBytes < fetched.size(); ++i) {
        Keep({key, block + i}, fetched.view().substr(i * kBlockBytes, kBlockBytes));
      }
      filled = fetched.view().copy(out.data(), out.size(), skipped);
    }
    offset += filled;
    out = out.subspan(filled);
  }
  return {};
}

std::optional<uint64_t> ObjectCache::Find(const Place& place) {
  const std::lock_guard lock(mutex_);
  const auto found = index_.find(place);
  if (found == index_.end()) return std::nullopt;
  blocks_.splice(blocks_.begin(), blocks_, found->second);
  return found->second->file;
}

// A scan is likely to go on for as long again as it has come.
uint64_t ObjectCache::EndOfFetch(const std::string& key, uint64_t first, uint64_t needed_end) {
  const std::lock_guard lock(mutex_);
  uint64_t behind = 0;
  while (behind < std::min(first, kMaxBlocksPerFetch) &&
         index_.contains({key, first - behind - 1})) {
    ++behind;
  }
  const uint64_t wanted_end =
      std::min(std::max(needed_end, first + behind), first + kMaxBlocksPerFetch);
  uint64_t end = first + 1;
  while (end < wanted_end && !index_.contains({key, end})) ++end;
  return end;
}

void ObjectCache::Keep(Place place, std::string_view bytes) {
  if (!IsSoundBlock(bytes, place.second)) return;
  const uint64_t number = next_file_++;
  const auto file = files_.file_system().Create(files_.PathOf(number));
  if (!file.ok() || !(*file)->Append(bytes).ok()) return files_.Discard(number);

  std::list<Block> evicted;
  std::unique_lock lock(mutex_);
  const auto evict = [&](std::list<Block>::iterator block) {
    bytes_ -= block->bytes;
    index_.erase(block->place);
    evicted.splice(evicted.end(), blocks_, block);
  };
  if (const auto twin = index_.find(place); twin != index_.end()) evict(twin->second);
  blocks_.push_front({place, number, bytes.size()});
  index_.emplace(std::move(place), blocks_.begin());
  bytes_ += bytes.size();
  while (bytes_ > capacity_bytes_) evict(std::prev(blocks_.end()));
  lock.unlock();
  for (const Block& block : evicted) files_.Discard(block.file);
}

}  // namespace varve::engine
