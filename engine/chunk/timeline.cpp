#include "engine/chunk/timeline.h"

#include <algorithm>

#include "engine/read/source.h"

namespace varve::engine {

std::string_view TimelineEncoder::Encode(std::span<const Timestamp> times,
                                         compression::Effort effort) {
  timeline_.clear();
  blocks_.clear();
  PutVarint(times.size(), timeline_);
  uint64_t last_start = 0;
  ForEachBlock(times.size(), [&](size_t first, size_t count) {
    if (first > 0) {
      const auto start = static_cast<uint64_t>(times[first]);
      PutVarint(start - std::exchange(last_start, start), timeline_);
    }
    const size_t before = blocks_.size();
    compression::EncodeTimestamps(times.subspan(first, count), effort, blocks_);
    PutVarint(blocks_.size() - before, timeline_);
  });
  timeline_.Append(blocks_.view());
  return timeline_.view();
}

Status TimelineReader::Load(uint64_t offset, TimeRange range, size_t max_samples) {
  VARVE_TRY(Locate(offset, range));
  return blocks_.samples() > max_samples ? TooManySamples() : Decode(blocks_.first, blocks_.end);
}

Result<TimeRange> TimelineReader::ExtentIn(uint64_t offset, TimeRange range) {
  VARVE_TRY(Locate(offset, range));
  TimeRange extent = TimeRange::Empty();
  // The first block may end before the range. Any later one starts in it.
  for (size_t block = blocks_.first; block < blocks_.end; ++block) {
    if (!extent.empty()) block = blocks_.end - 1;
    VARVE_TRY(Decode(block, block + 1));
    const Timestamp* begin = std::ranges::lower_bound(times_, range.first);
    const Timestamp* end = std::ranges::upper_bound(times_, range.last);
    if (begin < end) extent.Include({*begin, end[-1]});
  }
  return extent;
}

Result<std::vector<TimeRange>> TimelineReader::BlockRanges(uint64_t offset) {
  std::vector<TimeRange> ranges;
  bool rising = true;
  const auto add = [&](size_t block, Timestamp start, uint64_t) {
    rising = rising && (block == 0 || ranges.back().first < start);
    if (rising && block > 0) ranges.back().last = start - 1;
    ranges.push_back({start, kMaxTimestamp});
  };
  VARVE_TRY(ReadDirectory(offset, add).status());
  if (!rising) return cursor_.file().Damaged(offset, "a timeline is out of order");
  return ranges;
}

Status TimelineReader::Locate(uint64_t offset, TimeRange range) {
  block_offsets_.resize(1);
  block_offsets_[0] = offset;
  const auto add = [&](size_t block, Timestamp start, uint64_t size) {
    if (start <= range.first) {
      blocks_.first = block;
      block_offsets_[0] = block_offsets_.back();
      block_offsets_.resize(1);
    } else if (start > range.last) {
      return;
    }
    block_offsets_.push_back(block_offsets_.back() + size);
  };
  VARVE_ASSIGN(const size_t directory_size, ReadDirectory(offset, add));
  blocks_.end = blocks_.first + block_offsets_.size() - 1;
  for (uint64_t& each : block_offsets_) each += directory_size;
  return {};
}

template <typename Visit>
Result<size_t> TimelineReader::ReadDirectory(uint64_t offset, Visit visit) {
  VARVE_ASSIGN(std::string_view directory, ReadAtMost(offset, 2 * kMaxVarintBytes));
  blocks_ = {.series_samples = WireReader(directory).Varint()};
  const size_t block_count = blocks_.series_blocks();
  if (block_count > 1) {
    VARVE_ASSIGN(directory, ReadAtMost(offset, block_count * 2 * kMaxVarintBytes));
  }

  WireReader reader(directory);
  reader.Varint();
  uint64_t start_sum = 0;
  for (size_t block = 0; block < block_count && reader.ok(); ++block) {
    const Timestamp start = block == 0 ? kMinTimestamp : Timestamp(start_sum += reader.Varint());
    visit(block, start, reader.Varint());
  }
  if (!reader.ok()) return cursor_.file().Damaged(offset, "a timeline is malformed");
  return directory.size() - reader.rest().size();
}

Status TimelineReader::Decode(size_t first_block, size_t end_block) {
  times_.clear();
  times_.reserve(blocks_.SamplesBefore(end_block) - blocks_.SamplesBefore(first_block));
  for (size_t block = first_block; block < end_block; ++block) {
    const uint64_t* offsets = &block_offsets_[block - blocks_.first];
    VARVE_ASSIGN(const std::string_view bytes, cursor_.Read({offsets[0], offsets[1] - offsets[0]}));
    const size_t count = blocks_.SamplesIn(block);
    if (!compression::DecodeTimestamps(bytes, {times_.Extend(count), count})) {
      return cursor_.file().Damaged(offsets[0], "a block of times is malformed");
    }
  }
  return {};
}

Result<std::string_view> TimelineReader::ReadAtMost(uint64_t offset, uint64_t size) {
  return cursor_.Read({offset, std::min(size, cursor_.file().size() - offset)});
}

}  // namespace varve::engine
