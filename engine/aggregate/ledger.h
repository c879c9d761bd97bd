#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "engine/aggregate/record.h"
#include "engine/aggregate/roster.h"
#include "engine/aggregate/write_watcher.h"
#include "engine/store/live_chunk.h"

namespace varve::engine {

// The ledger at one moment. Immutable.
struct LedgerView {
  const AggregateRecord& operator[](size_t index) const { return *records[index]; }

  std::shared_ptr<const Roster> roster;
  std::vector<std::shared_ptr<const AggregateRecord>> records;
  std::vector<Tombstone> deletes;  // As in AggregateRecords.
};

// Some steps of each aggregate, by its index.
using StepSets = std::vector<TimeRanges>;

// Knows which steps of each aggregate are stored. A step is marked, which takes it out of those,
// before anything that it reads is seen to change. Each manifest holds the ledger as it then stood,
// and recovery marks again for the writes in the log, so a mark is as durable as its cause.
//
// A step counts as stored only while the steps of other aggregates that it reads are not pending.
// So a mark that finds a step pending already has nothing to pass on.
//
// Thread-safe. Indexes are those of the roster, and hold until the next Define.
class Ledger final : private WriteWatcher::Steps {
 public:
  // Until Define, it can only mark: a manifest has no formulas.
  explicit Ledger(AggregateRecords records) : all_(std::move(records)) { IndexRecords(); }

  // `has_steps` says whether a retired one's record is still of use.
  void Define(std::vector<Aggregate> aggregates,
              const std::function<bool(const AggregateRecord&)>& has_steps);
  void NoteFolder();
  AggregateRecords Records() const;

  // Returns read(view), during which no step is marked and no write becomes visible.
  template <typename Function>
  auto Read(Function read) {
    const std::lock_guard lock(mutex_);
    return read(CurrentView());
  }
  std::shared_ptr<const LedgerView> View() {
    return Read([](auto view) { return view; });
  }

  // The caller makes the writes visible before it drops the lock.
  [[nodiscard]] std::unique_lock<std::mutex> MarkWrites(const TableView& table,
                                                        std::span<const Entries* const> writes);
  void MarkSteps(size_t index, TimeRange steps);
  void MarkReading(size_t index, const Reach& reach, TimeRange times);
  // A late sample may change a whole bucket, so marks reach further where these have buckets.
  void NoteTiers(const Chunks& chunks);

  // Returns the newest run of `wanted` that is pending and waits for no other aggregate, if any.
  // Until Store, writes mark it as if it were stored. One claim stands at a time.
  TimeRange Claim(size_t index, const TimeRanges& wanted);
  // Ends the claim. What is left unmarked of `steps` is now stored, or idle.
  void Store(TimeRange steps, bool idle, std::span<const std::string> notes);

  // Makes stored steps final in the manifest that is being made, because their inputs age in it.
  // Changes nothing and returns false if the roster is no longer that of `basis`, or if a step up
  // to `needed_through` is pending. Conclude must follow, before any step is stored.
  bool Finalize(const LedgerView& basis, const StepSets& steps, Timestamp needed_through);
  // Makes steps final that came from another database, with an `every` of their own.
  void AdoptFinal(size_t index, const TimeRanges& steps, int64_t every_ns);
  // Adds a delete to the manifest that is being made. Conclude must follow here too.
  void ProposeDelete(const Tombstone& tombstone);
  void Conclude(bool committed);
  // The folder of steps has carried them all out.
  void ClearDeletes();

  // Moves the time through which `keep` removed an aggregate's steps, either way. The steps of
  // others that read what goes become final.
  void SetRemovedThrough(size_t index, Timestamp through, const StepSets& reading);

 private:
  TimeRange Unread(size_t aggregate, const Reach& reach, Timestamp time) const override;
  void Mark(size_t aggregate, const Reach& reach, Timestamp time) override;

  // The rest require the lock.
  void IndexRecords();
  std::shared_ptr<const LedgerView> CurrentView();
  AggregateRecord& Edit(size_t index);
  void Invalidate(size_t index, TimeRange steps);
  int64_t BucketSlack(Timestamp time) const { return time <= tiers_end_ ? bucket_unit_ns_ : 0; }

  mutable std::mutex mutex_;
  AggregateRecords all_;
  LedgerView parts_;                        // A record is null once it has changed since.
  std::shared_ptr<const LedgerView> view_;  // Null once any has.
  WriteWatcher watcher_;

  size_t claimant_ = SIZE_MAX;
  TimeRanges claimed_;
  std::map<uint64_t, TimeRanges> unconfirmed_;  // Final steps, by record id.
  std::optional<Tombstone> unconfirmed_delete_;

  Timestamp tiers_end_ = kMinTimestamp;
  int64_t bucket_unit_ns_ = 0;
};

}  // namespace varve::engine
