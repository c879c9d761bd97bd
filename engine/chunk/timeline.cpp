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
  return blocks_.samples() > max_samples ? TooManySamples() : Decode();
}

Result<bool> TimelineReader::HasTimeIn(uint64_t offset, TimeRange range) {
  VARVE_TRY(Locate(offset, range));
  if (blocks_.end - blocks_.first > 1) return true;  // The second block starts in the range.
  VARVE_TRY(Decode());
  const Timestamp* time = std::ranges::lower_bound(times_, range.first);
  return time != times_.end() && *time <= range.last;
}

Status TimelineReader::Locate(uint64_t offset, TimeRange range) {
  VARVE_ASSIGN(std::string_view directory, ReadAtMost(offset, 2 * kMaxVarintBytes));
  blocks_ = {.series_samples = WireReader(directory).Varint()};
  const size_t block_count = blocks_.series_blocks();
  if (block_count > 1) {
    VARVE_ASSIGN(directory, ReadAtMost(offset, block_count * 2 * kMaxVarintBytes));
  }

  WireReader reader(directory);
  reader.Varint();
  block_sizes_.clear();
  extent_ = {offset, 0};
  uint64_t start_sum = 0;
  for (size_t block = 0; block < block_count && reader.ok(); ++block) {
    const Timestamp start = block == 0 ? kMinTimestamp : Timestamp(start_sum += reader.Varint());
    const uint32_t size = reader.Varint();
    if (start <= range.first) {
      blocks_.first = block;
      extent_ = {extent_.offset + extent_.size, 0};
      block_sizes_.clear();
    } else if (start > range.last) {
      continue;
    }
    block_sizes_.push_back(size);
    extent_.size += size;
  }
  if (!reader.ok()) return cursor_.file().Damaged(offset, "a timeline is malformed");
  blocks_.end = blocks_.first + block_sizes_.size();
  extent_.offset += directory.size() - reader.rest().size();
  return {};
}

Status TimelineReader::Decode() {
  VARVE_ASSIGN(const std::string_view bytes, cursor_.Read(extent_));
  WireReader reader(bytes);
  times_.clear();
  times_.reserve(blocks_.samples());
  for (size_t i = 0; i < block_sizes_.size(); ++i) {
    const size_t count = blocks_.SamplesIn(blocks_.first + i);
    if (!compression::DecodeTimestamps(reader.Take(block_sizes_[i]),
                                       {times_.Extend(count), count})) {
      return cursor_.file().Damaged(extent_.offset, "a block of times is malformed");
    }
  }
  return {};
}

Result<std::string_view> TimelineReader::ReadAtMost(uint64_t offset, uint64_t size) {
  return cursor_.Read({offset, std::min(size, cursor_.file().size() - offset)});
}

}  // namespace varve::engine
