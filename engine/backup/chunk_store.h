#pragma once

#include <set>

#include "engine/head/head.h"
#include "engine/store/manifest.h"

namespace varve::engine {

// Adds chunks to a backup, and leaves alone those that its present manifest lists. Chunks are told
// apart by content: a server that ran on the backup, or on a restored source, gives the same
// numbers to others. So one whose number is taken gets another.
class ChunkStore {
 public:
  // Both are borrowed.
  ChunkStore(const NumberedFiles& files, const Manifest& present);

  // Each returns the chunk as the backup has it, durably but for its name. The first verifies the
  // file at `path`, and fails with kNotFound if that goes meanwhile.
  Result<ChunkRecord> Copy(const std::string& path, ChunkRecord record);
  Result<ChunkRecord> AddSealed(std::shared_ptr<const HeadView> head, uint64_t segment);

  // Numbers below this are left to chunks that have them already.
  void ReserveBelow(uint64_t number) { next_number_ = std::max(next_number_, number); }
  uint64_t next_number() const { return next_number_; }
  // Where a copy lies until it is complete.
  std::string partial_path() const { return files_.directory() + "/partial"; }

 private:
  // The number of a listed chunk that has the same bytes and is not spoken for.
  Result<std::optional<uint64_t>> ClaimEqual(const std::string& path, const ChunkRecord& record);
  Result<bool> HasEqual(const std::string& path, const ChunkRecord& record, uint64_t number) const;

  const NumberedFiles& files_;
  const Manifest& present_;
  std::set<uint64_t> claimed_;
  uint64_t next_number_;
};

}  // namespace varve::engine
