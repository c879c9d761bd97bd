#pragma once

// A timeline is the rising times of a series, in blocks. Series with equal times share one.

#include <span>
#include <vector>

#include "engine/base/blocks.h"
#include "engine/base/time.h"
#include "engine/chunk/paged_file.h"

namespace varve::engine {

// Some adjacent blocks of a series, by number.
struct BlockSpan {
  size_t first = 0;
  size_t end = 0;
  size_t series_samples = 0;

  size_t series_blocks() const { return (series_samples - 1) / compression::kMaxBlockValues + 1; }
  size_t SamplesBefore(size_t block) const {
    return std::min(block * compression::kMaxBlockValues, series_samples);
  }
  size_t SamplesIn(size_t block) const { return SamplesBefore(block + 1) - SamplesBefore(block); }
  size_t samples() const { return SamplesBefore(end) - SamplesBefore(first); }
};

class TimelineEncoder {
 public:
  // Valid until the next call.
  std::string_view Encode(std::span<const Timestamp> times, compression::Effort effort);

 private:
  Bytes timeline_;
  Bytes blocks_;
};

// For one thread.
class TimelineReader {
 public:
  TimelineReader(const PagedFile& file, Cache& cache) : cursor_(file, cache) {}

  // Decodes the blocks of the timeline at `offset` that may have times in `range`. Fails with
  // kLimit if they hold more than `max_samples`.
  Status Load(uint64_t offset, TimeRange range, size_t max_samples);
  // Its two steps: finding those blocks, and decoding some of them in place of any before.
  Status Locate(uint64_t offset, TimeRange range);
  Status Decode(size_t first_block, size_t end_block);
  // The first and last time in `range`.
  Result<TimeRange> ExtentIn(uint64_t offset, TimeRange range);
  // The times for which each block would be decoded. Together they are all time.
  Result<std::vector<TimeRange>> BlockRanges(uint64_t offset);

  const BlockSpan& blocks() const { return blocks_; }
  std::span<const Timestamp> times() const { return times_; }

 private:
  // Calls visit(block, start time, size) for each block, and returns the directory's own size.
  template <typename Visit>
  Result<size_t> ReadDirectory(uint64_t offset, Visit visit);
  Result<std::string_view> ReadAtMost(uint64_t offset, uint64_t size);

  PageCursor cursor_;
  BlockSpan blocks_;
  Buffer<uint64_t> block_offsets_;  // Of each of `blocks_`, and of their end.
  Buffer<Timestamp> times_;
};

}  // namespace varve::engine
