#include "engine/aggregate/keeper.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "engine/aggregate/aging.h"
#include "engine/aggregate/step_import.h"
#include "engine/store/deletion.h"

namespace varve::engine {
namespace {

constexpr int64_t kListIntervalNs = 5 * kNanosPerSecond;
// A crash costs the steps that were stored since the last manifest.
constexpr int64_t kSaveIntervalNs = 10 * kNanosPerSecond;
constexpr int64_t kKeepGraceNs = 3600 * kNanosPerSecond;

// What `keep` lets go at `now`.
Timestamp DueThrough(const Aggregate& aggregate, Timestamp now) {
  if (aggregate.keep_ns == kForever) return kMinTimestamp;
  return Stage::Of(aggregate.keep_ns, aggregate.every_ns, true).Due(now).last;
}

// A longer `keep` has steps computed again, and a new aggregate skips those that would go at once.
void FollowKeep(Ledger& ledger, Timestamp now) {
  const std::shared_ptr<const LedgerView> view = ledger.View();
  for (size_t index = 0; index < view->roster->configured(); ++index) {
    const Timestamp due = DueThrough(*(*view)[index].aggregate, now);
    if (due < (*view)[index].removed_through) ledger.SetRemovedThrough(index, due, {});
  }
}

// What is too damaged to tell may lie anywhere in the range.
Result<TimeRange> OrAllOf(TimeRange range, Result<TimeRange> extent) {
  return extent.status().code() == StatusCode::kCorruption ? range : std::move(extent);
}

}  // namespace

AggregateKeeper::AggregateKeeper(const Options& options, Ledger& ledger, StepFolder& folder,
                                 Inventory& inventory, Publisher& publisher, Grace& grace,
                                 Cache& cache, ThreadPool& threads)
    : ledger_(ledger),
      folder_(folder),
      inventory_(inventory),
      publisher_(publisher),
      grace_(grace),
      cache_(cache),
      clock_(*options.clock),
      // The share of a merge, which never runs beside it.
      memory_bytes_(options.memory_bytes / 5),
      threads_(threads),
      materializer_(
          ledger, folder, clock_,
          {[this] { return TakeShelf(); }, [this](bool writes) { return Prepare(writes); }}) {}

void AggregateKeeper::Define(std::vector<Aggregate> aggregates, Timestamp now, Ledger& ledger,
                             const Snapshot* steps) {
  const AggregateRecords before = ledger.Records();
  std::map<uint64_t, Timestamp> last_steps;
  for (const AggregateRecord& record :
       steps != nullptr ? std::span(before.records) : std::span<AggregateRecord>()) {
    const Result<TimeRange> extent = steps->Extent(OwnedBy(record.id), record.Kept());
    if (!extent.ok() || !extent->empty()) {
      last_steps[record.id] = extent.ok() ? extent->last : kMaxTimestamp;
    }
  }
  ledger.Define(std::move(aggregates),
                [&](const AggregateRecord& record) { return last_steps.contains(record.id); });
  const std::shared_ptr<const LedgerView> view = ledger.View();
  for (size_t index = 0; index < view->roster->configured(); ++index) {
    const AggregateRecord& record = (*view)[index];
    if (record.id >= before.next_id) {
      ledger.SetRemovedThrough(index, DueThrough(*record.aggregate, now), {});
    }
    // A collision is not on disk: computing the last step again finds it.
    const auto last = last_steps.find(record.id);
    if (last != last_steps.end() && view->roster->WithName(record.aggregate->name).size() > 1) {
      ledger.MarkSteps(index, {last->second, last->second});
    }
  }
  FollowKeep(ledger, now);
}

void AggregateKeeper::SetAggregates(std::vector<Aggregate> aggregates) {
  const auto turn = TakeTurn();
  const std::shared_ptr<const LedgerView> before = ledger_.View();
  Define(std::move(aggregates), clock_.Now(), ledger_, folder_.TakeSnapshot().get());
  const std::shared_ptr<const LedgerView> after = ledger_.View();
  for (const auto& record : after->records) {
    for (const size_t index : before->roster->WithName(record->aggregate->name)) {
      const AggregateRecord& old = (*before)[index];
      if (old.id == record->id && !record->retired &&
          (old.retired || old.aggregate->keep_ns > record->aggregate->keep_ns)) {
        keep_held_until_uptime_ = clock_.Uptime() + kKeepGraceNs;
      }
    }
  }
  definitions_saved_ = false;
  relist_ = true;
  // Or a restart would take a removal and an addition for one edit. The materializer tries again.
  static_cast<void>(Prepare(false));
}

Result<std::optional<BucketCut>> AggregateKeeper::Delete(const Tombstone& tombstone,
                                                         Sealer& sealer) {
  const auto turn = TakeTurn();
  // The manifest of the delete then holds the marks too.
  VARVE_ASSIGN(const bool names_steps, MarkForDelete(tombstone.selectors, tombstone.range));
  VARVE_ASSIGN(const std::optional<BucketCut> cut,
               DeleteRange(tombstone, inventory_, sealer, publisher_, cache_, [&] {
                 if (names_steps) ledger_.ProposeDelete(tombstone);
               }));
  // It is in effect either way, and the materializer tries again.
  static_cast<void>(CarryOutDeletes());
  return cut;
}

Result<std::vector<AggregateStatus>> AggregateKeeper::Inspect(bool with_holds) {
  const Shelf shelf = TakeShelf();
  Statistics stored;
  inventory_.Report(stored);
  auto statuses = materializer_.Report(*shelf.ledger, stored.time_range.first);
  if (with_holds) VARVE_TRY(FindHolds(shelf, statuses));
  return statuses;
}

void AggregateKeeper::Begin(Haste haste) {
  const std::lock_guard turn(turn_);
  haste_ = haste;
  stalled_ = false;
  relist_ |=
      haste != Haste::kBackground || (clock_.Uptime() >= next_list_uptime_ && to_expire_.empty());
}

Result<bool> AggregateKeeper::Step(const Canceled& canceled) {
  const auto turn = AwaitTurn();
  if (stalled_) return false;
  const Status deleted = CarryOutDeletes();
  stalled_ = !deleted.ok();
  VARVE_TRY(deleted);
  if (std::exchange(relist_, false)) List();
  const auto poll = [&] {
    const bool yields = haste_ == Haste::kBackground && waiting_ > 0;
    return yields || canceled() ? Status(StatusCode::kCanceled, "other work comes first")
                                : Status();
  };
  VARVE_ASSIGN(bool worked, materializer_.Step(poll));
  while (!worked && !to_expire_.empty()) {
    const size_t index = to_expire_.back();
    to_expire_.pop_back();
    VARVE_ASSIGN(worked, Expire(index));
  }
  inventory_.SetAggregateBytes(folder_.disk_bytes());
  const int64_t uptime = clock_.Uptime();
  if (worked && !unsaved_since_uptime_) unsaved_since_uptime_ = uptime;
  if (unsaved_since_uptime_ && (!worked || uptime - *unsaved_since_uptime_ >= kSaveIntervalNs)) {
    VARVE_TRY(Save());
  }
  return worked;
}

void AggregateKeeper::Report(Statistics& statistics) const {
  statistics.jobs[kMaterializeJob].backlog = materializer_.backlog();
  statistics.aggregate_disk_bytes = folder_.disk_bytes();
}

std::unique_lock<std::mutex> AggregateKeeper::TakeTurn() {
  ++waiting_;
  std::unique_lock turn = AwaitTurn();
  --waiting_;
  return turn;
}

std::unique_lock<std::mutex> AggregateKeeper::AwaitTurn() {
  const std::lock_guard gate(gate_);
  return std::unique_lock(turn_);
}

Shelf AggregateKeeper::TakeShelf() {
  return ledger_.Read([this](std::shared_ptr<const LedgerView> view) {
    return Shelf{inventory_.TakeSnapshot(), folder_.TakeSnapshot(), std::move(view), clock_.Now(),
                 Budget{&threads_, memory_bytes_}};
  });
}

void AggregateKeeper::List() {
  const Grace::Reading grace = grace_.Read();
  FollowKeep(ledger_, grace.now);
  materializer_.Begin(haste_ == Haste::kForced);
  next_list_uptime_ = clock_.Uptime() + kListIntervalNs;
  const bool held = grace.held_until > grace.now || clock_.Uptime() < keep_held_until_uptime_;
  to_expire_.resize(held && haste_ != Haste::kForced ? 0 : ledger_.View()->roster->configured());
  std::iota(to_expire_.begin(), to_expire_.end(), 0);
}

Result<bool> AggregateKeeper::MarkForDelete(std::span<const Selector> selectors, TimeRange range) {
  const Shelf shelf = TakeShelf();
  for (size_t index = 0; index < shelf.ledger->roster->configured(); ++index) {
    const AggregateRecord& record = (*shelf.ledger)[index];
    for (const Selector& deleted : selectors) {
      const Selector own = Both(OwnedBy(record.id), deleted);
      VARVE_ASSIGN(const TimeRange steps, OrAllOf(range, shelf.StoredExtent(own, range)));
      ledger_.MarkSteps(index, steps);
      for (const auto& [input, reach, text] : record.aggregate->inputs) {
        const Selector both = Both(input, deleted);
        VARVE_ASSIGN(const TimeRange written, OrAllOf(range, shelf.samples->Extent(both, range)));
        VARVE_ASSIGN(const TimeRange stored, OrAllOf(range, shelf.StoredExtent(both, range)));
        ledger_.MarkReading(index, reach, written);
        ledger_.MarkReading(index, reach, stored);
      }
    }
  }
  for (const Selector& deleted : selectors) {
    VARVE_ASSIGN(const TimeRange steps, OrAllOf(range, shelf.StoredExtent(deleted, range)));
    if (!steps.empty()) return true;
  }
  return false;
}

Status AggregateKeeper::CarryOutDeletes() {
  const std::shared_ptr<const LedgerView> view = ledger_.View();
  if (view->deletes.empty()) return {};
  for (const Tombstone& tombstone : view->deletes) {
    VARVE_TRY(folder_.Erase(tombstone.selectors, tombstone.range));
  }
  ledger_.ClearDeletes();
  definitions_saved_ = false;
  return {};
}

Result<bool> AggregateKeeper::Expire(size_t index) {
  const Shelf shelf = TakeShelf();
  const LedgerView& ledger = *shelf.ledger;
  const AggregateRecord& record = ledger[index];
  const Aggregate& aggregate = *record.aggregate;
  TimeRange going = record.Kept().Within({kMinTimestamp, DueThrough(aggregate, shelf.now)});
  if (going.empty()) return false;
  const Stage stage = Stage::Of(aggregate.keep_ns, aggregate.every_ns, true);
  for (const Hold& hold : HoldsOn(ledger, stage, going, shelf.now)) {
    if (aggregate.MayBeNamedBy(hold.selector))
      going.last = std::min(going.last, hold.times.first - 1);
  }
  if (going.empty()) return false;

  const Selector own = OwnedBy(record.id);
  StepSets reading(ledger.records.size());
  for (size_t reader = 0; reader < reading.size(); ++reader) {
    for (const auto& [input, reach, text] : ledger[reader].aggregate->inputs) {
      if (!aggregate.MayBeNamedBy(input)) continue;
      VARVE_ASSIGN(const TimeRange lost,
                   OrAllOf(going, shelf.StoredExtent(Both(own, input), going)));
      reading[reader].Add(ledger[reader].SetOf(reach.StepsThatRead(lost)));
    }
  }
  ledger_.SetRemovedThrough(index, going.last, reading);
  VARVE_TRY(Save());
  VARVE_TRY(folder_.Erase({&own, 1}, {kMinTimestamp, going.last}));
  return true;
}

// What was computed for those times is first marked, so that after a crash on the way it is
// computed again.
Result<WriteBatch> AggregateKeeper::ImportSteps(const WriteBatch& batch, KeyDecoder& keys) {
  const auto turn = TakeTurn();
  const std::shared_ptr<const LedgerView> view = ledger_.View();
  SortedSteps sorted = SortedSteps::Of(batch, keys, *view);
  for (auto& [index, share] : sorted.by_aggregate) {
    const AggregateRecord& record = (*view)[index];
    for (const TimeRange& steps : share.steps) {
      ledger_.MarkSteps(index, steps);
      for (const auto& [reader, reach] : view->roster->ReadersOf(index)) {
        ledger_.MarkSteps(reader, reach.StepsThatRead(steps));
      }
    }
    VARVE_TRY(CarryOutDeletes());
    VARVE_TRY(Prepare(true));
    VARVE_TRY(Save());
    const Selector own = OwnedBy(record.id);
    for (const TimeRange& computed : share.steps.Without(record.final)) {
      VARVE_TRY(folder_.Erase({&own, 1}, computed));
    }
    VARVE_TRY(folder_.Add(record, batch.step_length_ns, share.points, keys));
    ledger_.AdoptFinal(index, share.steps, batch.step_length_ns);
    VARVE_TRY(Save());
  }
  return std::move(sorted.others);
}

// The manifest on disk must not count a step as stored that is about to be computed differently,
// nor have a delete that would take it again.
Status AggregateKeeper::Prepare(bool writes) {
  if (writes && folder_.database() == nullptr) {
    VARVE_TRY(folder_.Open(false));
    ledger_.NoteFolder();
    definitions_saved_ = false;
  }
  return definitions_saved_ || folder_.database() == nullptr ? Status() : Save();
}

Status AggregateKeeper::Save() {
  unsaved_since_uptime_.reset();
  VARVE_TRY(publisher_.Publish(Publisher::KeepAll));
  definitions_saved_ = true;
  return {};
}

Status AggregateKeeper::FindHolds(const Shelf& shelf, std::vector<AggregateStatus>& statuses) {
  const LedgerView& ledger = *shelf.ledger;
  const auto report = [&](const Hold& hold, TimeRange extent) {
    if (extent.empty()) return;
    const std::string& text = ledger[hold.aggregate].aggregate->inputs[hold.input].text;
    std::vector<AggregateStatus::Hold>& holds = statuses[hold.aggregate].holds;
    const auto known = std::ranges::find(holds, text, &AggregateStatus::Hold::input);
    if (known == holds.end()) return holds.push_back({text, extent});
    known->times.Include(extent);
  };
  const Stock stock = inventory_.TakeStock();
  const std::shared_ptr<const Retention> retention = grace_.retention();
  for (size_t policy = 0; policy < retention->policies.size(); ++policy) {
    for (const Stage& stage : StagesOf(retention->policies[policy])) {
      for (const Hold& hold : HoldsOn(ledger, stage, stage.Due(shelf.now), shelf.now)) {
        Tombstone scope = ScopeOf(retention->policies, policy, hold.times);
        scope.selectors[0] = Both(scope.selectors[0], hold.selector);
        VARVE_ASSIGN(const TimeRange extent, stock.Extent(scope, cache_, stage.tier_ns));
        report(hold, extent);
      }
    }
  }
  for (size_t index = 0; index < statuses.size(); ++index) {
    const Aggregate& aggregate = *ledger[index].aggregate;
    if (aggregate.keep_ns == kForever || ledger.roster->ReadersOf(index).empty()) continue;
    const Stage stage = Stage::Of(aggregate.keep_ns, aggregate.every_ns, true);
    const TimeRange due = stage.Due(shelf.now).Within(ledger[index].Kept());
    for (const Hold& hold : HoldsOn(ledger, stage, due, shelf.now)) {
      const Selector held = Both(OwnedBy(ledger[index].id), hold.selector);
      VARVE_ASSIGN(const TimeRange extent, shelf.StoredExtent(held, hold.times));
      report(hold, extent);
    }
  }
  return {};
}

}  // namespace varve::engine
