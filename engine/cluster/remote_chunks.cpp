#include "engine/cluster/remote_chunks.h"

#include <ranges>

namespace varve::engine {

Status UploadChunk(const Chunk& chunk, std::string_view key, ObjectStore& store) {
  constexpr uint64_t kStepBytes = 64 * kPageBytes;
  const PagedFile& file = chunk.file();
  Bytes verified;
  for (uint64_t at = 0; at < file.size(); at += kStepBytes) {
    VARVE_TRY(file.Read({at, std::min(kStepBytes, file.size() - at)}, verified));
  }
  return store.Upload(key, chunk.record().file_bytes, file.read_at());
}

LiveChunk RemoteChunks::Open(const std::string& key, const Manifest::Entry& entry) {
  const std::lock_guard lock(mutex_);
  std::shared_ptr<const Chunk> chunk = open_[key].lock();
  if (!chunk) {
    const ChunkRecord record{next_number_++, entry.record.file_bytes, entry.record.summary};
    const auto read = [this, key, size = record.file_bytes](uint64_t offset, std::span<char> out) {
      return blocks_.ReadAt(key, size, offset, out);
    };
    chunk = std::make_shared<const Chunk>(read, store_.NameOf(key), cache_, record);
    open_[key] = unread_[record.number] = chunk;
  }
  return LiveChunk(std::move(chunk), entry.tombstones);
}

LiveChunk RemoteChunks::InMemory(std::string bytes, std::string name, const ChunkSummary& summary) {
  const ChunkRecord record{next_number_++, bytes.size(), summary};
  auto read = [bytes = std::move(bytes)](uint64_t offset, std::span<char> out) {
    bytes.copy(out.data(), out.size(), offset);
    return Status();
  };
  return LiveChunk(std::make_shared<const Chunk>(std::move(read), std::move(name), cache_, record));
}

Status RemoteChunks::Prefetch(std::span<const LiveChunk> chunks, TimeRange range) {
  std::vector<const LiveChunk*> wanted;
  std::unique_lock lock(mutex_);
  for (const LiveChunk& chunk : chunks) {
    if (!chunk->summary().time_range.Overlaps(range) || chunk.IsErasedWhole()) continue;
    if (unread_.erase(chunk->record().number) != 0) wanted.push_back(&chunk);
  }
  lock.unlock();
  if (wanted.size() < 2) return {};
  return fetchers_.ParallelFor(wanted.size(), [&](size_t i, size_t) {
    const PagedFile& file = (*wanted[i])->file();
    Bytes last;
    return file.Read({file.size() - 1, 1}, last);
  });
}

std::vector<std::string> RemoteChunks::KeysInUse() {
  const auto is_closed = [](const auto& entry) { return entry.second.expired(); };
  const std::lock_guard lock(mutex_);
  std::erase_if(open_, is_closed);
  std::erase_if(unread_, is_closed);
  return {std::from_range, std::views::keys(open_)};
}

}  // namespace varve::engine
