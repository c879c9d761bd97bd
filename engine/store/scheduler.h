#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <thread>

#include "engine/aggregate/keeper.h"
#include "engine/retention/ager.h"
#include "engine/store/merger.h"
#include "engine/store/sealer.h"

namespace varve::engine {

// Runs all background work, in steps of bounded size. Each step commits alone and the next follows
// from what is on disk, so a crash costs one step at most. Sealing has a thread of its own. The
// other jobs take turns on one that yields to writes and queries. Thread-safe.
class Scheduler {
 public:
  Scheduler(Inventory& inventory, Publisher& publisher, Committer& committer, Grace& grace,
            Ledger& ledger, AggregateKeeper& aggregates, const Clock& clock, ThreadPool& threads,
            MergeLimits limits);

  // Until these are called, work is done only by the calls below.
  void StartSealing();
  void StartOtherJobs();
  // Has the background look for work now.
  void Wake();

  Sealer& sealer() { return sealer_; }

  // As in Database. They work on the caller's thread, and background work makes way.
  Status Compact();
  Status CatchUp();

  void Report(Statistics& statistics) const;

 private:
  struct Shift {
    std::optional<Urge> urge;  // Unset to follow how fast heads are being sealed.
    uint64_t last_segment = UINT64_MAX;
    // Set to age data however lately it was written, up to this write.
    std::optional<uint64_t> forced_through;
    Canceled canceled = NeverCanceled;
  };

  Status TakeOver(const Shift& shift);
  // Does all that is due, and returns the first failure. A job that fails holds up no other.
  Status Work(const Shift& shift);

  Urge PresentUrge();

  void SealInBackground(const std::stop_token& stop);
  void WorkInBackground(const std::stop_token& stop);

  Inventory& inventory_;
  Publisher& publisher_;
  const Committer& committer_;
  Grace& grace_;
  AggregateKeeper& aggregates_;
  JobBoard board_;
  Sealer sealer_;

  std::mutex turn_;                    // Held for a shift.
  std::atomic<size_t> takeovers_ = 0;  // Under way or waiting.
  Merger merger_;
  Ager ager_;

  std::mutex mutex_;
  std::condition_variable_any woken_;
  bool wanted_ = false;
  std::chrono::steady_clock::time_point last_seal_;
  uint64_t seen_samples_ = 0;
  std::chrono::steady_clock::time_point seen_write_at_;

  std::jthread sealing_thread_;
  std::jthread working_thread_;
};

}  // namespace varve::engine
