#pragma once

#include <vector>

#include "engine/chunk/chunk.h"
#include "engine/chunk/column.h"
#include "engine/read/interleaving.h"

namespace varve::engine {

// Decodes the columns of one chunk, and tests what their readers take on trust.
class ColumnVerifier {
 public:
  ColumnVerifier(const Chunk& chunk, Cache& cache)
      : chunk_(chunk), timelines_(chunk.file(), cache), reader_(chunk.file(), cache) {}

  // Both fail with kCorruption on damage. The first returns how many samples or buckets there are.
  Result<size_t> Verify(const RowGroup::Entry& entry);
  Status VerifySummaries(const RowGroup::Entry& entry);
  // The times of the blocks that fail, joined where they touch.
  Result<std::vector<TimeRange>> FindLostTimes(const RowGroup::Entry& entry);

 private:
  Status LoadBlocks(uint64_t timeline);
  Result<size_t> VerifyBlocks(const RowGroup::Entry& entry, std::span<const TimeRange> blocks);
  Status VerifyValues(const RowGroup::Entry& entry, size_t count);
  Status VerifyBuckets(const RowGroup::Entry& entry, size_t count);

  const Chunk& chunk_;
  TimelineReader timelines_;
  ColumnReader reader_;
  std::optional<uint64_t> timeline_;  // The one that `blocks_` are of.
  std::vector<TimeRange> blocks_;

  Buffer<ValueType> types_;
  Buffer<Word> words_;
  Bytes text_pool_;
  Buffer<Bucket> buckets_;
  Interleaving skimmed_;
};

}  // namespace varve::engine
