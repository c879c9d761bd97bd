#pragma once

#include <cstdint>

#include "engine/merge/planner.h"
#include "engine/store/job_board.h"
#include "engine/store/publisher.h"

namespace varve::engine {

// Rewrites chunks: several as one, or one without what was erased from it. One step at a time.
class Merger {
 public:
  Merger(Inventory& inventory, Publisher& publisher, ThreadPool& threads, MergeLimits limits)
      : inventory_(inventory), publisher_(publisher), threads_(threads), limits_(limits) {}

  // Each does one step if there is one, and returns whether there was. The first leaves alone the
  // chunks that start after `last_segment`, and the second those that end after `through`.
  Result<bool> MergeOnce(Urge urge, uint64_t last_segment, const Canceled& canceled);
  Result<bool> PurgeOnce(Timestamp through, const Canceled& canceled);

  // Thread-safe.
  void ReportBacklog(Statistics& statistics) const;

 private:
  Chunks ChooseInputs(Urge urge, uint64_t last_segment) const;
  Result<bool> Merge(const Chunks& inputs, const Canceled& canceled);

  Inventory& inventory_;
  Publisher& publisher_;
  ThreadPool& threads_;
  const MergeLimits limits_;
};

// A rewrite reads each page about once, so it keeps out of the queries' cache.
inline constexpr size_t kCacheBytesPerInput = 512 << 10;

}  // namespace varve::engine
