#pragma once

#include <atomic>
#include <cstdint>
#include <memory>

#include "engine/base/cache.h"
#include "engine/base/folder.h"
#include "engine/chunk/row_group.h"
#include "engine/chunk/sections.h"

namespace varve::engine {

// What the manifest keeps of a chunk.
struct ChunkRecord {
  uint64_t number = 0;
  uint64_t file_bytes = 0;
  ChunkSummary summary;

  // As the file itself gives it.
  static Result<ChunkRecord> Read(const NumberedFiles& files, uint64_t number);
  bool operator==(const ChunkRecord&) const = default;
};

// What any look into a chunk needs.
struct ChunkContents {
  MetricsSection metrics;
  LabelsSection labels;
  GroupsSection groups;

  size_t memory_bytes() const;
};

// An immutable file of series. Making one reads nothing. Thread-safe.
class Chunk {
 public:
  // `shared_cache` is told to forget the chunk when it goes.
  Chunk(const NumberedFiles& files, Cache& shared_cache, const ChunkRecord& record,
        Checksums checksums = Checksums::kVerified);
  // One that is in no folder, and so cannot be retired.
  Chunk(ReadAt read_at, std::string name, Cache& shared_cache, const ChunkRecord& record);
  ~Chunk();

  const ChunkRecord& record() const { return record_; }
  const ChunkSummary& summary() const { return record_.summary; }
  const PagedFile& file() const { return file_; }

  // The file is removed once nothing uses the chunk.
  void Retire() const { retired_ = true; }

  Status ReadMetrics(MetricsSection& out) const;
  Result<std::shared_ptr<const ChunkContents>> Contents(Cache& cache) const;
  Result<std::shared_ptr<const PostingsSection>> Postings(const LabelsSection::Name& name,
                                                          Cache& cache) const;
  // The rows that have any of some labels, which count from the first of `name`.
  Result<RowSet> RowsIn(const LabelsSection::Name& name, const PostingsSection& postings,
                        std::span<const uint32_t> labels) const;
  Result<std::shared_ptr<const RowGroup>> Rows(const ChunkContents& contents,
                                               const GroupsSection::Group& group,
                                               Cache& cache) const;

 private:
  Result<Footer> ReadFooter() const;
  Status ReadFrame(Extent extent, Bytes& out) const;
  template <typename Section>
  Status ReadSection(Extent extent, Section& out) const;
  Status Malformed(Extent extent) const;

  const NumberedFiles* files_ = nullptr;
  Cache& shared_cache_;
  const ChunkRecord record_;
  const PagedFile file_;
  mutable std::atomic<bool> retired_ = false;
};

}  // namespace varve::engine
