#pragma once

#include <map>
#include <optional>

#include "engine/backup/backup.h"
#include "engine/backup/chunk_store.h"
#include "engine/check/moment.h"

namespace varve::engine {

// Brings the backup of one folder up to date. The source's log is sealed into chunks on the way, so
// a backup has no log and one rename of its manifest replaces all of it.
class FolderCopy {
 public:
  // `present` is the manifest that the destination has, or an empty one. The folders are borrowed.
  FolderCopy(const DataFolder& source, const DataFolder& destination, Manifest present);
  FolderCopy(const FolderCopy&) = delete;

  // Staging adds files beside those that the destination lists. The first step returns false if a
  // running server removed a chunk before it was copied. It is then repeated with a later moment,
  // and keeps what it has.
  Result<bool> StageChunks(const Moment& moment);
  Status StageRest(const Moment& moment);
  // Removes them again.
  void Abandon() const { DiscardAllBut(present_); }

  // What Commit writes.
  Manifest& manifest() { return staged_; }
  Status Commit(BackupTally& tally);

 private:
  Result<bool> StageChunk(const ChunkRecord& record);
  Status StageLog(std::span<const SegmentImage> log);
  Status CreateDirectories() const;
  Status CommitMetadata() const;
  void DiscardAllBut(const Manifest& manifest) const;

  const DataFolder& source_;
  const DataFolder& destination_;
  const Manifest present_;
  ChunkStore store_;
  std::map<uint64_t, ChunkRecord> copies_;  // By their numbers in the source.
  Manifest staged_;
  std::vector<uint64_t> old_segments_;
  std::optional<std::string> metadata_;
};

}  // namespace varve::engine
