#pragma once

// One life of a data folder: the real engine on a disk that fails, fills up and loses power, and
// after each call a comparison with a model. All that happens follows from the seed.

#include <cstdint>
#include <map>
#include <string>

#include "tests/retention/memory_disk.h"

namespace varve::engine::test {

struct Life {
  std::string failure;  // Empty if every promise was kept.
  std::string story;    // A line for each event.
  std::map<std::string, uint64_t> counts;
  uint64_t disk_history = 0;
};

// The key of `counts` for power cuts and kills together.
inline constexpr const char* kCrashes = "crashes";

Life Simulate(uint64_t seed, const MemoryDisk::SyncFilter& ignored_syncs = {});

}  // namespace varve::engine::test
