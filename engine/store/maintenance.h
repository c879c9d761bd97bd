#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <thread>

#include "engine/merge/planner.h"
#include "engine/store/publisher.h"

namespace varve::engine {

// Seals closed heads and merges chunks in the background. Each job has its own threads, so a long
// merge never holds up the seal that writers wait for. Thread-safe.
class Maintenance {
 public:
  Maintenance(Inventory& inventory, Publisher& publisher, MergeLimits limits);

  // Seals and merges all that the segments up to `last_segment` hold, on the caller's thread.
  Status Compact(uint64_t last_segment);
  void Report(Statistics& statistics) const;

 private:
  struct Job {
    std::mutex turn;  // Held for one step.
    ThreadPool threads;
    Statistics::Job totals;  // Guarded by `mutex_`.
  };

  // Each does one step if there is one, and returns whether there was.
  Result<bool> SealOnce(uint64_t last_segment, const std::function<bool()>& canceled);
  Result<bool> MergeOnce(Urge urge, uint64_t last_segment, const std::function<bool()>& canceled);
  Chunks ChooseInputs(Urge urge, uint64_t last_segment) const;
  Status Merge(const Chunks& inputs, const std::function<bool()>& canceled);
  Status Account(Job& job, const std::function<Status()>& step);

  void SealInBackground(const std::stop_token& stop);
  void MergeInBackground(const std::stop_token& stop);

  Inventory& inventory_;
  Publisher& publisher_;
  const MergeLimits limits_;
  std::atomic<size_t> compactions_ = 0;  // Under way. They take over from background merging.

  mutable std::mutex mutex_;
  std::condition_variable_any step_done_;
  Job seal_;
  Job merge_;

  std::jthread sealer_;
  std::jthread merger_;
};

}  // namespace varve::engine
