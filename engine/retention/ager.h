#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>

#include "engine/aggregate/aging.h"
#include "engine/merge/planner.h"
#include "engine/retention/grace.h"
#include "engine/retention/stage.h"
#include "engine/store/sealer.h"

namespace varve::engine {

// Applies the policies. To downsample a window, it reads all that every chunk has of a policy's
// series there, writes that as a chunk of the tier, and in the same commit lays a tombstone on the
// originals. Expiry is the tombstone alone. For one thread at a time.
class Ager {
 public:
  Ager(Inventory& inventory, Publisher& publisher, Sealer& sealer, Grace& grace, Ledger& ledger,
       ThreadPool& threads, MergeLimits limits);

  // Lists what may be due. With `forced_through`, grace spares only the writes after that one.
  void Begin(std::optional<uint64_t> forced_through);
  // The job of the next step, while the list has one.
  std::optional<JobKind> NextJob() const;
  // Returns whether it changed anything. What a failed step was to do waits for the next list.
  Result<bool> Step(const Canceled& canceled);
  // The list's next steps are about later times, or other policies.
  Timestamp passed() const { return passed_; }

  // Thread-safe.
  void ReportBacklog(Statistics& statistics) const;

 private:
  using StageKey = std::pair<size_t, int64_t>;  // The policy and the tier.

  struct Task {
    size_t policy;
    Stage stage;
    TimeRange range;               // What is left to go through, in whole buckets.
    std::vector<Selector> spared;  // Aggregates still need them.
    // The longest window that may fit in memory. Set once a longer one has not.
    WideTime max_length_ns = WideTime{1} << 64;
  };

  struct Listing {
    bool operator==(const Listing&) const = default;

    Timestamp through = kMinTimestamp;
    std::vector<Hold> holds;
  };

  void AddTasks(size_t policy, const Stage& stage, TimeRange zone, std::span<const Hold> holds);
  void CountTasks();
  Result<bool> Expire(Task& task, Cache& cache);
  Result<bool> Downsample(Task& task, Cache& cache, const Canceled& canceled);
  // The window around the next data that is not in its tier yet, which may be empty.
  Result<TimeRange> NextWindow(Task& task, Cache& cache);
  Tombstone Scope(const Task& task, TimeRange range) const;
  // Lays `scope` on `inputs`, unless they, its times or the policies changed meanwhile, and makes
  // final the steps that read them. `reading` has those for an expiry.
  struct Reading {
    std::shared_ptr<const LedgerView> ledger;
    StepSets steps;
  };
  Publisher::Edit BuryIfUnchanged(const Task& task, const Tombstone& scope, const Chunks& inputs,
                                  Cache& cache, Reading reading);

  Inventory& inventory_;
  Publisher& publisher_;
  Sealer& sealer_;
  Grace& grace_;
  Ledger& ledger_;
  ThreadPool& threads_;
  const MergeLimits limits_;

  Grace::Reading reading_{};
  uint64_t settled_write_ = 0;  // The last whose times may be aged.
  std::deque<Task> tasks_;
  Timestamp passed_ = kMinTimestamp;
  // How each stage was last listed. It need not be again until more is due or set free, or
  // written there.
  std::map<StageKey, Listing> listed_;
  std::array<std::atomic<uint64_t>, kJobNames.size()> backlog_{};
};

}  // namespace varve::engine
