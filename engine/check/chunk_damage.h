#pragma once

#include <compare>
#include <map>
#include <vector>

#include "engine/check/reporter.h"
#include "engine/chunk/chunk.h"

namespace varve::engine {

// What is wrong with a chunk, and what that costs.
struct ChunkDamage {
  // The samples of one series, or its buckets.
  struct Column {
    uint32_t row;
    uint32_t metric;
    bool holds_buckets;

    auto operator<=>(const Column&) const = default;
  };

  // Verifies every page, decodes every block, and compares the parts of the index with each other.
  // Damage is no failure.
  static Result<ChunkDamage> Find(const NumberedFiles& files, const ChunkRecord& record);

  bool empty() const { return faults.empty(); }

  std::vector<Status> faults;
  bool all_lost = false;  // The file is missing, or its footer or dictionary cannot be read.
  // The rows of groups whose index cannot be read, with the labels that the postings give them.
  std::map<uint32_t, std::vector<uint32_t>> lost_rows;
  bool postings_lost = false;
  // The times of blocks that cannot be read, from the start of each to that of the next.
  std::map<Column, std::vector<TimeRange>> lost_times;
};

// Reports the faults, and then the series and times that they cost.
Status Report(const NumberedFiles& files, const ChunkRecord& record, const ChunkDamage& damage,
              Reporter& reporter);

// For reading one chunk from end to end, which needs each page about once.
inline constexpr size_t kWalkCacheBytes = 8 << 20;

}  // namespace varve::engine
