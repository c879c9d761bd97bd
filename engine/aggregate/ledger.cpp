#include "engine/aggregate/ledger.h"

#include <algorithm>

namespace varve::engine {
namespace {

// Every manifest holds these sets, so each is kept to some KiB. Past the first limit, short runs of
// stored steps are marked too. Past the second, short gaps between final steps become final too.
constexpr size_t kMaxStoredRuns = 1024;
constexpr size_t kMaxFinalRuns = 256;
constexpr size_t kMaxNotes = 16;
constexpr size_t kMaxRunsPerNote = 16;

TimeRange Widened(TimeRange range, int64_t by_ns) {
  return {Saturate(WideTime{range.first} - by_ns), Saturate(WideTime{range.last} + by_ns)};
}

void ReplaceNotes(TimeRange steps, std::span<const std::string> fresh,
                  std::map<std::string, TimeRanges>& notes) {
  for (auto& [note, noted] : notes) noted.Remove(steps);
  std::erase_if(notes, [](const auto& note) { return note.second.empty(); });
  for (const std::string& note : fresh) {
    if (notes.size() < kMaxNotes || notes.contains(note)) notes[note].Add(steps);
  }
  for (auto& [note, noted] : notes) noted = noted.Coarsened(kMaxRunsPerNote);
}

// The stored ones among `steps`, and those in gaps that are closed to keep the runs few.
TimeRanges ToBeFinal(const AggregateRecord& record, const TimeRanges& steps) {
  const TimeRanges all = record.final.With(steps.Within(record.stored));
  return all.Coarsened(kMaxFinalRuns).Within(record.stored);
}

void MakeFinal(const TimeRanges& steps, AggregateRecord& record) {
  record.final = record.final.With(steps);
  record.stored = record.stored.Without(steps);
}

}  // namespace

void Ledger::Define(std::vector<Aggregate> aggregates,
                    const std::function<bool(const AggregateRecord&)>& has_steps) {
  const std::lock_guard lock(mutex_);
  Enlist(std::move(aggregates), all_);
  std::erase_if(all_.records, [&](const AggregateRecord& record) {
    return record.retired && !has_steps(record);
  });
  IndexRecords();
}

void Ledger::IndexRecords() {
  parts_ = {std::make_shared<const Roster>(all_.records)};
  parts_.records.resize(all_.records.size());
  view_.reset();
  watcher_ = WriteWatcher(std::span(all_.records).first(parts_.roster->configured()));
  claimant_ = SIZE_MAX;
}

void Ledger::NoteFolder() {
  const std::lock_guard lock(mutex_);
  all_.has_folder = true;
}

AggregateRecords Ledger::Records() const {
  const std::lock_guard lock(mutex_);
  AggregateRecords records = all_;
  for (AggregateRecord& record : records.records) {
    const auto steps = unconfirmed_.find(record.id);
    if (steps != unconfirmed_.end()) MakeFinal(steps->second, record);
  }
  if (unconfirmed_delete_) records.deletes.push_back(*unconfirmed_delete_);
  return records;
}

std::unique_lock<std::mutex> Ledger::MarkWrites(const TableView& table,
                                                std::span<const Entries* const> writes) {
  std::unique_lock lock(mutex_);
  for (const Entries* entries : writes) watcher_.Scan(table, *entries, *this);
  return lock;
}

void Ledger::MarkSteps(size_t index, TimeRange steps) {
  const std::lock_guard lock(mutex_);
  Invalidate(index, steps);
}

void Ledger::MarkReading(size_t index, const Reach& reach, TimeRange times) {
  if (times.empty()) return;
  const std::lock_guard lock(mutex_);
  Invalidate(index, reach.StepsThatRead(Widened(times, BucketSlack(times.first))));
}

void Ledger::NoteTiers(const Chunks& chunks) {
  const std::lock_guard lock(mutex_);
  const auto before = std::pair(tiers_end_, bucket_unit_ns_);
  tiers_end_ = kMinTimestamp;
  bucket_unit_ns_ = 0;
  for (const LiveChunk& chunk : chunks) {
    const ChunkSummary& summary = chunk->summary();
    if (summary.buckets == 0) continue;
    tiers_end_ = std::max(tiers_end_, summary.time_range.last);
    bucket_unit_ns_ = std::max(bucket_unit_ns_, summary.bucket_unit_ns);
  }
  if (before == std::pair(tiers_end_, bucket_unit_ns_)) return;
  for (size_t index = 0; index < all_.records.size(); ++index) watcher_.Forget(index);
}

TimeRange Ledger::Claim(size_t index, const TimeRanges& wanted) {
  const std::lock_guard lock(mutex_);
  const AggregateRecord& record = all_.records[index];
  TimeRanges ready = record.Pending().Within(wanted);
  for (const auto& [source_index, reach] : parts_.roster->SourcesOf(index)) {
    const AggregateRecord& source = all_.records[source_index];
    for (const TimeRange& pending : source.Pending()) {
      ready.Remove(record.SetOf(reach.StepsThatRead(source.StepsIn(pending))));
    }
  }
  if (ready.empty()) return TimeRange::Empty();
  claimant_ = index;
  claimed_ = TimeRanges(ready.back());
  watcher_.Forget(index);
  return ready.back();
}

void Ledger::Store(TimeRange steps, bool idle, std::span<const std::string> notes) {
  const std::lock_guard lock(mutex_);
  AggregateRecord& record = Edit(std::exchange(claimant_, SIZE_MAX));
  TimeRanges& done = idle ? record.idle : record.stored;
  done = done.With(claimed_.Within(steps));
  ReplaceNotes(steps, notes, record.notes);
}

bool Ledger::Finalize(const LedgerView& basis, const StepSets& steps, Timestamp needed_through) {
  const std::lock_guard lock(mutex_);
  if (basis.roster != parts_.roster) return false;
  for (size_t index = 0; index < steps.size(); ++index) {
    if (steps[index].empty()) continue;
    const AggregateRecord& record = all_.records[index];
    for (const TimeRange& pending : record.Pending().Within(steps[index])) {
      if (!record.StepsIn(pending.Within({kMinTimestamp, needed_through})).empty()) return false;
    }
  }
  for (size_t index = 0; index < steps.size(); ++index) {
    if (steps[index].empty()) continue;
    unconfirmed_[all_.records[index].id] = ToBeFinal(all_.records[index], steps[index]);
  }
  return true;
}

void Ledger::AdoptFinal(size_t index, const TimeRanges& steps, int64_t every_ns) {
  const std::lock_guard lock(mutex_);
  AggregateRecord& record = Edit(index);
  MakeFinal(steps, record);
  record.idle = record.idle.Without(steps);
  record.longest_every_ns = std::max(record.longest_every_ns, every_ns);
}

void Ledger::ProposeDelete(const Tombstone& tombstone) {
  const std::lock_guard lock(mutex_);
  unconfirmed_delete_ = tombstone;
}

void Ledger::Conclude(bool committed) {
  const std::lock_guard lock(mutex_);
  if (auto tombstone = std::exchange(unconfirmed_delete_, {}); tombstone && committed) {
    all_.deletes.push_back(*std::move(tombstone));
    view_.reset();
  }
  const std::map<uint64_t, TimeRanges> unconfirmed = std::exchange(unconfirmed_, {});
  for (size_t index = 0; committed && index < all_.records.size(); ++index) {
    const auto steps = unconfirmed.find(all_.records[index].id);
    if (steps != unconfirmed.end()) MakeFinal(steps->second, Edit(index));
  }
}

void Ledger::ClearDeletes() {
  const std::lock_guard lock(mutex_);
  all_.deletes.clear();
  view_.reset();
}

void Ledger::SetRemovedThrough(size_t index, Timestamp through, const StepSets& reading) {
  const std::lock_guard lock(mutex_);
  for (size_t reader = 0; reader < reading.size(); ++reader) {
    if (reading[reader].empty()) continue;
    MakeFinal(ToBeFinal(all_.records[reader], reading[reader]), Edit(reader));
  }
  AggregateRecord& record = Edit(index);
  const Timestamp before = std::exchange(record.removed_through, through);
  for (TimeRanges* steps : {&record.stored, &record.final, &record.idle}) {
    *steps = steps->Within(record.Kept());
  }
  ReplaceNotes({kMinTimestamp, through}, {}, record.notes);
  const TimeRange changed{std::min(before, through) + 1, std::max(before, through)};
  for (const auto& [reader, reach] : parts_.roster->ReadersOf(index)) {
    Invalidate(reader, reach.StepsThatRead(record.StepsIn(changed)));
  }
}

TimeRange Ledger::Unread(size_t aggregate, const Reach& reach, Timestamp time) const {
  const AggregateRecord& record = all_.records[aggregate];
  const int64_t slack_ns = BucketSlack(time);
  const TimeRange reading = reach.StepsThatRead(Widened({time, time}, slack_ns));
  const TimeRange steps = record.StepsIn(reading);
  // The nearest unmarked steps before and after those that read it, or times between.
  Timestamp before = kMinTimestamp;
  Timestamp after = kMaxTimestamp;
  for (const TimeRanges* unmarked : {&record.stored, &record.idle, &claimed_}) {
    if (unmarked == &claimed_ && aggregate != claimant_) continue;
    if (unmarked->Overlaps(steps)) return TimeRange::Empty();
    if (reach.pinned) continue;
    const auto earlier = unmarked->Overlapping({kMinTimestamp, reading.first});
    const auto later = unmarked->Overlapping({reading.last, kMaxTimestamp});
    if (!earlier.empty()) before = std::max(before, std::min(earlier.back().last, reading.first));
    if (!later.empty()) after = std::min(after, std::max(later.front().first, reading.last));
  }
  TimeRange unread{slack_ns == 0 ? Saturate(WideTime{tiers_end_} + 1) : kMinTimestamp};
  if (reach.pinned) {
    if (reading.empty()) {
      const TimeRange read = Widened(reach.span, slack_ns);
      if (time < read.first) unread.last = read.first - 1;
      if (time > read.last) unread.first = std::max(unread.first, read.last + 1);
    }
    return unread;
  }
  const WideTime last_read = WideTime{FloorTo(before, record.every_ns())} + reach.span.last;
  const WideTime next_read = WideTime{CeilTo(after, record.every_ns())} + reach.span.first;
  return unread.Within({Saturate(last_read + slack_ns + 1), Saturate(next_read - slack_ns - 1)});
}

void Ledger::Mark(size_t aggregate, const Reach& reach, Timestamp time) {
  Invalidate(aggregate, reach.StepsThatRead(Widened({time, time}, BucketSlack(time))));
}

std::shared_ptr<const LedgerView> Ledger::CurrentView() {
  if (view_) return view_;
  for (size_t index = 0; index < parts_.records.size(); ++index) {
    if (parts_.records[index]) continue;
    parts_.records[index] = std::make_shared<const AggregateRecord>(all_.records[index]);
  }
  parts_.deletes = all_.deletes;
  view_ = std::make_shared<const LedgerView>(parts_);
  return view_;
}

AggregateRecord& Ledger::Edit(size_t index) {
  view_.reset();
  parts_.records[index].reset();
  return all_.records[index];
}

void Ledger::Invalidate(size_t index, TimeRange steps) {
  const TimeRange set = all_.records[index].SetOf(steps);
  if (index == claimant_) claimed_.Remove(set);
  if (!all_.records[index].stored.Overlaps(set) && !all_.records[index].idle.Overlaps(set)) return;
  AggregateRecord& record = Edit(index);
  TimeRanges marked = record.stored.Within(set).With(record.idle.Within(set));
  if (record.stored.size() + record.idle.size() > kMaxStoredRuns) {
    const TimeRanges unmarked = record.stored.With(record.idle);
    marked = marked.With(unmarked.Within(unmarked.Complement().Coarsened(kMaxStoredRuns / 2)));
  }
  for (const TimeRange& range : marked) {
    record.stored.Remove(range);
    record.idle.Remove(range);
    for (const auto& [reader, reach] : parts_.roster->ReadersOf(index)) {
      Invalidate(reader, reach.StepsThatRead(record.StepsIn(range)));
    }
  }
}

}  // namespace varve::engine
