#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <optional>

#include "engine/aggregate/materializer.h"
#include "engine/base/thread_pool.h"
#include "engine/retention/grace.h"
#include "engine/store/inventory.h"
#include "engine/store/job_board.h"
#include "engine/store/publisher.h"
#include "engine/store/sealer.h"

namespace varve::engine {

// The aggregates' side of a database: it sees to it that definitions, deletes, `keep` and the
// materializer change the ledger and the folder of steps one at a time. Thread-safe.
class AggregateKeeper {
 public:
  enum class Haste : uint8_t {
    kBackground,  // Lists anew only every few seconds, and makes way for deletes and definitions.
    kDue,
    kForced,  // All up to now, and whatever the grace periods say.
  };

  // The ledger has the options' aggregates, but the manifest may not.
  AggregateKeeper(const Options& options, Ledger& ledger, StepFolder& folder, Inventory& inventory,
                  Publisher& publisher, Grace& grace, Cache& cache, ThreadPool& threads);

  // Defines them in a ledger that nothing else uses yet. `steps` is null if there are none.
  static void Define(std::vector<Aggregate> aggregates, Timestamp now, Ledger& ledger,
                     const Snapshot* steps);

  // As in Database. Delete takes samples and steps.
  std::shared_ptr<const Snapshot> TakeSnapshot() { return SnapshotOf(TakeShelf()); }
  void SetAggregates(std::vector<Aggregate> aggregates);
  Result<std::optional<BucketCut>> Delete(const Tombstone& tombstone, Sealer& sealer);
  // Stores the points of a batch of final steps that belong to an aggregate, and returns the rest.
  Result<WriteBatch> ImportSteps(const WriteBatch& batch, KeyDecoder& keys);
  Result<std::vector<AggregateStatus>> Inspect(bool with_holds);
  // No step is stored while it is held, so marks made meanwhile outlast the change behind them.
  std::unique_lock<std::mutex> TakeTurn();
  // The same, but the step under way is not called off for it.
  std::unique_lock<std::mutex> AwaitTurn();

  // The scheduler's job: the first lists what is due, and the second returns whether it did some.
  void Begin(Haste haste);
  Result<bool> Step(const Canceled& canceled);
  void Report(Statistics& statistics) const;

 private:
  Shelf TakeShelf();
  void List();
  // Returns whether the delete names any stored step.
  Result<bool> MarkForDelete(std::span<const Selector> selectors, TimeRange range);
  Status CarryOutDeletes();
  // Removes what one aggregate's `keep` lets go, and returns whether there was any.
  Result<bool> Expire(size_t index);
  Status Prepare(bool writes);
  Status Save();
  Status FindHolds(const Shelf& shelf, std::vector<AggregateStatus>& statuses);

  Ledger& ledger_;
  StepFolder& folder_;
  Inventory& inventory_;
  Publisher& publisher_;
  Grace& grace_;
  Cache& cache_;
  const Clock& clock_;
  const size_t memory_bytes_;
  ThreadPool& threads_;
  Materializer materializer_;

  std::atomic<size_t> waiting_ = 0;  // For a turn, apart from the scheduler.
  std::mutex gate_;                  // Held while waiting, so that turns alternate.
  std::mutex turn_;                  // Guards the rest.
  Haste haste_ = Haste::kBackground;
  bool relist_ = true;
  bool stalled_ = false;  // On a delete, until the next Begin.
  int64_t next_list_uptime_ = INT64_MIN;
  int64_t keep_held_until_uptime_ = INT64_MIN;
  std::vector<size_t> to_expire_;
  bool definitions_saved_ = false;               // And that the deletes were carried out.
  std::optional<int64_t> unsaved_since_uptime_;  // Since when steps have been stored.
};

}  // namespace varve::engine
