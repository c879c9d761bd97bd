#pragma once

#include <cstdint>
#include <map>
#include <set>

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

  // Until this is called, the inputs of a failed step are passed over, so they hold up no others.
  void ForgetFailures() { failed_.clear(); }

  // Thread-safe.
  void ReportBacklog(Statistics& statistics) const;

 private:
  using Numbers = std::set<uint64_t>;

  Chunks ChooseInputs(Urge urge, uint64_t last_segment, const Numbers& passed_over,
                      uint64_t room_bytes) const;
  Result<bool> Attempt(JobKind job, const Chunks& inputs, compression::Effort effort,
                       const Canceled& canceled);
  Status Merge(JobKind job, const Chunks& inputs, compression::Effort effort,
               const Canceled& canceled);

  Inventory& inventory_;
  Publisher& publisher_;
  ThreadPool& threads_;
  const MergeLimits limits_;
  Numbers failed_;
  // How many a damaged chunk had at its last purge. One more may erase the damaged part.
  std::map<uint64_t, size_t> tombstones_tried_;
};

}  // namespace varve::engine
