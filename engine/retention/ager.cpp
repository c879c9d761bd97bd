#include "engine/retention/ager.h"

#include <algorithm>

#include "engine/retention/survey.h"

namespace varve::engine {
namespace {

// Scattered late writes cut what is due into pieces. The short ones can wait until they join up.
constexpr size_t kMaxRangesPerStage = 16;

WideTime LengthOf(TimeRange range) { return WideTime{range.last} - range.first + 1; }

JobKind JobOf(const Stage& stage) { return stage.expires() ? kExpireJob : kDownsampleJob; }

// Goes by the chunks' summaries, as if their samples were spread evenly.
MergeLimits LoadOf(const Chunks& chunks, TimeRange window) {
  MergeLimits load{};
  for (const LiveChunk& chunk : chunks) {
    const ChunkSummary& summary = chunk->summary();
    if (!summary.time_range.Overlaps(window)) continue;
    const double share = ShareCovered(summary.time_range, window);
    load.file_bytes += static_cast<uint64_t>(share * chunk->record().file_bytes);
    load.series_bytes += static_cast<uint64_t>(share * summary.heaviest_series_bytes);
    load.index_bytes += IndexBytesOf(summary);
  }
  return load;
}

// Halves a window of whole buckets until it is a fair step.
TimeRange FirstStepOf(TimeRange window, int64_t width, WideTime max_length_ns, const Chunks& chunks,
                      MergeLimits limits) {
  // Where all chunks span the same times, a shorter window would have as many.
  const TimeRange one_bucket{window.first, CeilTo(window.first, width)};
  limits.index_bytes = std::max(limits.index_bytes, 2 * LoadOf(chunks, one_bucket).index_bytes);
  while (window != one_bucket) {
    if (LengthOf(window) <= max_length_ns && limits.Allow(LoadOf(chunks, window))) break;
    const Timestamp middle = Saturate(window.first + (LengthOf(window) - 1) / 2);
    window.last = std::max(FloorTo(middle, width), one_bucket.last);
  }
  return window;
}

}  // namespace

Ager::Ager(Inventory& inventory, Publisher& publisher, Sealer& sealer, Grace& grace, Ledger& ledger,
           ThreadPool& threads, MergeLimits limits)
    : inventory_(inventory),
      publisher_(publisher),
      sealer_(sealer),
      grace_(grace),
      ledger_(ledger),
      threads_(threads),
      limits_(limits) {}

void Ager::Begin(std::optional<uint64_t> forced_through) {
  for (const Task& unfinished : std::exchange(tasks_, {})) {
    listed_.erase({unfinished.policy, unfinished.stage.tier_ns});
  }
  const uint64_t policy_changes = std::exchange(reading_, grace_.Read()).policy_changes;
  if (forced_through || policy_changes != reading_.policy_changes) listed_.clear();
  if (const std::optional<Timestamp> freed = grace_.ForgetOldWrites()) {
    std::erase_if(listed_, [&](const auto& stage) { return stage.second.through >= *freed; });
  }

  const std::vector<Policy>& policies = reading_.retention->policies;
  const bool held = !forced_through && reading_.held_until > reading_.now;
  const std::shared_ptr<const LedgerView> ledger = ledger_.View();
  settled_write_ = forced_through.value_or(0);

  for (size_t policy = 0; !held && policy < policies.size(); ++policy) {
    Timestamp zone_start = kMinTimestamp;
    for (const Stage& stage : StagesOf(policies[policy])) {
      const Timestamp due = stage.Due(reading_.now).last;
      if (due < zone_start || due == kMinTimestamp) continue;
      const TimeRange zone{zone_start, due};
      const Listing listing{due, HoldsOn(*ledger, stage, zone, reading_.now)};
      if (std::exchange(listed_[{policy, stage.tier_ns}], listing) != listing) {
        AddTasks(policy, stage, zone, listing.holds);
      }
      zone_start = due + 1;
    }
  }
  CountTasks();
}

std::optional<JobKind> Ager::NextJob() const {
  return tasks_.empty() ? std::nullopt : std::optional(JobOf(tasks_.front().stage));
}

Result<bool> Ager::Step(const Canceled& canceled) {
  Task& task = tasks_.front();
  Cache cache(limits_.index_bytes / 4);
  Result<bool> changed =
      task.stage.expires() ? Expire(task, cache) : Downsample(task, cache, canceled);
  // Damage does not pass, so the task goes on beyond it.
  const bool give_up = !changed.ok() && changed.status().code() != StatusCode::kCorruption;
  if (give_up) listed_.erase({task.policy, task.stage.tier_ns});
  if (give_up || task.range.empty()) tasks_.pop_front();
  CountTasks();
  return changed;
}

void Ager::ReportBacklog(Statistics& statistics) const {
  for (const JobKind job : {kDownsampleJob, kExpireJob})
    statistics.jobs[job].backlog = backlog_[job];
}

void Ager::AddTasks(size_t policy, const Stage& stage, TimeRange zone,
                    std::span<const Hold> holds) {
  const TimeRanges untouched = grace_.UntouchedSince(settled_write_, policy);
  const std::vector<Tier>& tiers = reading_.retention->policies[policy].tiers;
  const int64_t width = !stage.expires() ? stage.tier_ns
                        : tiers.empty()  ? 1
                                         : tiers.back().every_ns;
  std::vector<TimeRange> ranges;
  for (const TimeRange& range : untouched.Overlapping(zone)) {
    ranges.push_back(NarrowToBuckets(range.Within(zone), width));
  }
  std::erase_if(ranges, std::mem_fn(&TimeRange::empty));
  std::ranges::sort(ranges, std::greater(), LengthOf);
  ranges.resize(std::min(ranges.size(), kMaxRangesPerStage));
  std::ranges::sort(ranges, {}, &TimeRange::first);
  // A task ends wherever a hold begins or ends.
  for (TimeRange rest : ranges) {
    while (!rest.empty()) {
      Task& task = tasks_.emplace_back(Task{policy, stage, rest});
      for (const Hold& hold : holds) {
        if (!hold.times.Overlaps(rest)) continue;
        const bool begun = hold.times.first <= rest.first;
        task.range.last = std::min(task.range.last, begun ? hold.times.last : hold.times.first - 1);
        if (begun) task.spared.push_back(hold.selector);
      }
      rest.first = task.range.last + 1;
    }
  }
}

void Ager::CountTasks() {
  for (const JobKind job : {kDownsampleJob, kExpireJob}) {
    backlog_[job] =
        std::ranges::count(tasks_, job, [](const Task& task) { return JobOf(task.stage); });
  }
}

Result<bool> Ager::Expire(Task& task, Cache& cache) {
  const Tombstone scope = Scope(task, std::exchange(task.range, TimeRange::Empty()));
  passed_ = scope.range.last;
  VARVE_TRY(sealer_.SealIfAny(scope.selectors, scope.range));
  VARVE_ASSIGN(const Chunks inputs, ChunksWithAny(*inventory_.chunks(), scope, cache));
  if (inputs.empty()) return false;
  Reading reading{ledger_.View()};
  VARVE_ASSIGN(reading.steps, StepsReading(*reading.ledger, inputs, scope, Loss::kAll, cache));
  VARVE_TRY(publisher_.Publish(BuryIfUnchanged(task, scope, inputs, cache, std::move(reading))));
  inventory_.NoteErasure();
  return true;
}

Result<bool> Ager::Downsample(Task& task, Cache& cache, const Canceled& canceled) {
  const TimeRange whole = task.range;
  VARVE_ASSIGN(const TimeRange window, NextWindow(task, cache));
  if (window.empty()) return false;
  const Tombstone scope = Scope(task, window);
  VARVE_TRY(sealer_.SealIfAny(scope.selectors, window));
  VARVE_ASSIGN(const Chunks inputs, ChunksWithAny(*inventory_.chunks(), scope, cache));

  const bool can_shrink = std::min(LengthOf(window), task.max_length_ns) > task.stage.tier_ns;
  RewriteOrder order{.effort = compression::Effort::kBest,
                     .tier_ns = task.stage.tier_ns,
                     .downsample = true,
                     .max_samples = can_shrink ? limits_.series_bytes / sizeof(Word) : SIZE_MAX,
                     .canceled = canceled};
  for (const LiveChunk& input : inputs) {
    VARVE_ASSIGN(order.sources.emplace_back(), input.With(Complement(scope)).Open(cache));
  }
  const Status published =
      publisher_.Publish(order, threads_, BuryIfUnchanged(task, scope, inputs, cache, {}));
  if (published.code() == StatusCode::kLimit || (can_shrink && IsDiskFull(published))) {
    task.range = {std::max(whole.first, window.first), whole.last};
    task.max_length_ns = std::min(LengthOf(window), task.max_length_ns) / 2;
    return false;
  }
  VARVE_TRY(published);
  passed_ = window.last;
  return true;
}

Result<TimeRange> Ager::NextWindow(Task& task, Cache& cache) {
  const int64_t width = task.stage.tier_ns;
  const TimeRange rest = std::exchange(task.range, TimeRange::Empty());
  VARVE_TRY(sealer_.SealIfAny(Scope(task, rest).selectors, rest));
  const std::shared_ptr<const Chunks> chunks = inventory_.chunks();
  Chunks finer;
  TimeRange window = TimeRange::Empty();
  for (const LiveChunk& chunk : *chunks) {
    const ChunkSummary& summary = chunk->summary();
    if (summary.tier_ns >= width || !summary.time_range.Overlaps(rest)) continue;
    finer.push_back(chunk);
    window.Include(summary.time_range.Within(rest));
  }
  if (window.empty()) return window;

  window = FirstStepOf(WidenToBuckets(window, width), width, task.max_length_ns, *chunks, limits_);
  task.range = {window.last + 1, rest.last};
  VARVE_ASSIGN(window, ExtentOf(finer, Scope(task, window), cache));

  // An earlier policy may have left wider buckets here, which must be taken whole.
  VARVE_ASSIGN(const int64_t unit, BucketUnitAround(*chunks, Scope(task, window), cache));
  window = WidenToBuckets(window, CommonMultiple(unit, width));
  window.last = std::min(window.last, FloorTo(rest.last, CommonMultiple(unit, width)));
  return window;
}

Tombstone Ager::Scope(const Task& task, TimeRange range) const {
  Tombstone scope = ScopeOf(reading_.retention->policies, task.policy, range);
  scope.exceptions.insert(scope.exceptions.end(), task.spared.begin(), task.spared.end());
  return scope;
}

Publisher::Edit Ager::BuryIfUnchanged(const Task& task, const Tombstone& scope,
                                      const Chunks& inputs, Cache& cache, Reading reading) {
  return [&, this, reading = std::move(reading)](
             Chunks& live, std::optional<LiveChunk>& fresh) mutable -> Status {
    const auto is_live = [&](const LiveChunk& input) { return std::ranges::contains(live, input); };
    if (!std::ranges::all_of(inputs, is_live) ||
        !grace_.UntouchedSince(settled_write_, task.policy).Contains(scope.range) ||
        grace_.Read().policy_changes != reading_.policy_changes) {
      return {StatusCode::kCanceled, "a write, a delete or a new policy came first"};
    }
    // Series that a tier keeps as they are still give the same steps.
    if (!task.stage.expires()) {
      reading.ledger = ledger_.View();
      VARVE_ASSIGN(reading.steps, StepsReading(*reading.ledger, fresh ? Chunks{*fresh} : Chunks(),
                                               scope, Loss::kBuckets, cache));
    }
    if (!ledger_.Finalize(*reading.ledger, reading.steps,
                          NeededThrough(task.stage, reading_.now))) {
      return {StatusCode::kCanceled, "an aggregate has yet to read it"};
    }
    Bury(scope, inputs, live);
    return {};
  };
}

}  // namespace varve::engine
