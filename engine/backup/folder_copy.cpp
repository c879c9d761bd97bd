#include "engine/backup/folder_copy.h"

#include <algorithm>
#include <tuple>

#include "engine/base/error.h"
#include "engine/check/files.h"

namespace varve::engine {

FolderCopy::FolderCopy(const DataFolder& source, const DataFolder& destination, Manifest present)
    : source_(source),
      destination_(destination),
      present_(std::move(present)),
      store_(destination.chunks, present_) {}

Result<bool> FolderCopy::StageChunks(const Moment& moment) {
  staged_ = moment.manifest;
  store_.ReserveBelow(staged_.next_chunk);
  // The newest are the likeliest to be merged away.
  for (auto chunk = staged_.chunks.rbegin(); chunk != staged_.chunks.rend(); ++chunk) {
    VARVE_ASSIGN(const bool copied, StageChunk(chunk->record));
    if (!copied) return false;
    chunk->record = copies_.at(chunk->record.number);
  }
  return true;
}

Status FolderCopy::StageRest(const Moment& moment) {
  VARVE_TRY(StageLog(moment.log));
  staged_.next_chunk = store_.next_number();
  // A server that ran on the backup may have left a log, which the new manifest ends too.
  VARVE_ASSIGN(old_segments_, NumbersOf(destination_.log));
  staged_.sealed_through = std::max({staged_.sealed_through, present_.sealed_through,
                                     old_segments_.empty() ? 0 : old_segments_.back()});

  const Result<std::string> metadata = source_.metadata.Read();
  if (metadata.status().code() == StatusCode::kNotFound) return {};
  VARVE_ASSIGN(metadata_, metadata);
  return {};
}

Result<bool> FolderCopy::StageChunk(const ChunkRecord& record) {
  if (copies_.contains(record.number)) return true;
  VARVE_TRY(CreateDirectories());
  const std::string path = source_.chunks.PathOf(record.number);
  const Result<ChunkRecord> copy = store_.Copy(path, record);
  if (copy.status().code() == StatusCode::kNotFound) {
    VARVE_ASSIGN(const bool listed, IsListed(source_, record.number));
    if (!listed) return false;
    if (!source_.file_system().Size(path).ok()) return Damage(path, 0, "the file is missing");
  }
  VARVE_TRY(copy.status());
  copies_[record.number] = *copy;
  return true;
}

Status FolderCopy::StageLog(std::span<const SegmentImage> log) {
  for (; !log.empty(); log = log.subspan(1)) {
    const SegmentContent content = SegmentContent::Of(log);
    if (!content.faults.empty()) return content.faults.front();
    if (!content.head) continue;
    VARVE_TRY(CreateDirectories());
    VARVE_ASSIGN(const ChunkRecord sealed, store_.AddSealed(content.head, log.front().number));
    staged_.chunks.push_back({sealed});
    staged_.sealed_through = log.front().number;
  }
  return {};
}

Status FolderCopy::CreateDirectories() const {
  return destination_.file_system().CreateDirectories(destination_.chunks.directory());
}

Status FolderCopy::Commit(BackupTally& tally) {
  VARVE_TRY(CreateDirectories());
  VARVE_TRY(destination_.file_system().SyncDirectory(destination_.chunks.directory()));
  VARVE_TRY(destination_.manifest.Replace(staged_.Encode().view()));
  VARVE_TRY(CommitMetadata());
  for (const uint64_t number : old_segments_) destination_.log.Discard(number);
  DiscardAllBut(staged_);

  for (const auto& [record, tombstones] : staged_.chunks) {
    ++tally.chunks;
    tally.bytes += record.file_bytes;
    if (present_.Find(record.number) != nullptr) continue;
    ++tally.new_chunks;
    tally.new_bytes += record.file_bytes;
  }
  return {};
}

Status FolderCopy::CommitMetadata() const {
  const Result<std::string> present = destination_.metadata.Read();
  const bool same = present.ok() ? *present == metadata_.value_or("")
                                 : present.status().code() == StatusCode::kNotFound && !metadata_;
  return same ? Status() : destination_.metadata.Replace(metadata_.value_or(""));
}

void FolderCopy::DiscardAllBut(const Manifest& manifest) const {
  const Result<std::vector<uint64_t>> numbers = destination_.chunks.List();
  if (!numbers.ok()) return;
  for (const uint64_t number : *numbers) {
    if (manifest.Find(number) == nullptr) destination_.chunks.Discard(number);
  }
  std::ignore = destination_.file_system().Remove(store_.partial_path());
}

}  // namespace varve::engine
