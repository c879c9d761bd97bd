#include "engine/aggregate/materializer.h"

#include <algorithm>
#include <chrono>

#include "engine/base/logging.h"

namespace varve::engine {
namespace {

// Senders gather samples for some seconds. A step that is stored sooner would be marked again.
constexpr int64_t kSettleNs = 30 * kNanosPerSecond;
constexpr int64_t kRetryNs = 60 * kNanosPerSecond;

// A batch grows until it reads or gives about this much, which is a fraction of a second's work.
constexpr size_t kMaxBatchSteps = 65'536;
constexpr uint64_t kBatchSamples = 50'000'000;
constexpr uint64_t kBatchValues = 1'000'000;

// The newest `count` steps of `range`, with the times between them.
TimeRange NewestOf(TimeRange range, size_t count, int64_t every_ns) {
  const WideTime first = FloorTo(range.last, every_ns) - WideTime{every_ns} * count + 1;
  return {std::max(range.first, Saturate(first)), range.last};
}

bool IsInterruption(const Status& status) { return status.code() == StatusCode::kCanceled; }

}  // namespace

void Materializer::Begin(bool forced) {
  const std::shared_ptr<const LedgerView> ledger = ledger_.View();
  const Timestamp now = clock_.Now();
  const std::lock_guard lock(mutex_);
  std::map<uint64_t, Progress> before = std::exchange(progress_, {});
  for (size_t index = 0; index < ledger->roster->configured(); ++index) {
    const AggregateRecord& record = (*ledger)[index];
    Progress& progress = progress_[record.id] = std::move(before[record.id]);
    const bool redefined = std::exchange(progress.aggregate, record.aggregate) != record.aggregate;
    const TimeRanges pending = record.Pending();
    if (redefined && record.stored.empty()) progress = {record.aggregate};
    if (forced || redefined || clock_.Uptime() >= progress.retry_uptime) progress.failed = {};
    const int64_t settle_ns = forced ? 0 : std::min(kSettleNs, record.every_ns());
    const Timestamp last = FloorTo(Saturate(WideTime{now} - settle_ns), record.every_ns());
    progress.listed = pending.Within({kMinTimestamp, last}).Without(progress.failed);
    progress.steps_to_skip = 1;
  }
}

Result<bool> Materializer::Step(const std::function<Status()>& poll) {
  const std::shared_ptr<const LedgerView> ledger = ledger_.View();
  const size_t count = ledger->roster->configured();
  for (size_t tried = 0; tried < count; ++tried) {
    const size_t index = next_++ % count;
    const TimeRanges& listed = progress_.at((*ledger)[index].id).listed;
    const TimeRange claimed = listed.empty() ? TimeRange::Empty() : ledger_.Claim(index, listed);
    if (claimed.empty()) continue;
    VARVE_TRY(Work(index, claimed, poll));
    return true;
  }
  const std::lock_guard lock(mutex_);
  for (auto& [id, progress] : progress_) progress.listed = {};
  return false;
}

Status Materializer::Work(size_t index, TimeRange claimed, const std::function<Status()>& poll) {
  const auto began = std::chrono::steady_clock::now();
  const Shelf shelf = host_.take_shelf();
  const AggregateRecord& record = (*shelf.ledger)[index];
  Progress& progress = progress_.at(record.id);
  const int64_t every_ns = record.every_ns();

  Batch batch{NewestOf(claimed, progress.batch_steps, every_ns)};
  const auto compute = [&]() -> Result<Formula::Outcome> {
    if (batch.range != claimed) {
      VARVE_ASSIGN(const TimeRange fed, shelf.StepsWithInput(index, claimed));
      if (fed.empty() || fed.last < record.StepsIn(claimed).last) {
        batch.range = {fed.empty() ? claimed.first : fed.last + 1, claimed.last};
        return Formula::Outcome();
      }
      batch.range.first = std::max(batch.range.first, record.SetOf(fed).first);
    }
    batch.steps = StepGrid::In(batch.range, every_ns);
    if (batch.steps.count == 0) return Formula::Outcome();
    Budget budget = shelf.own_budget;
    budget.poll = poll;
    return record.aggregate->formula->Evaluate(*SnapshotOf(shelf), batch.steps, budget);
  };
  const Result<Formula::Outcome> outcome = compute();
  if (IsInterruption(outcome.status())) return outcome.status();
  Status stored = outcome.ok() ? Store(shelf, index, batch, *outcome) : Status();

  const std::lock_guard lock(mutex_);
  progress.status.last_run = shelf.now;
  progress.status.last_run_seconds =
      std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count();
  if (!stored.ok()) {
    progress.listed = {};
    progress.status.error = stored.message();
  } else if (outcome.ok()) {
    NoteSuccess(progress, batch, *outcome);
  } else {
    NoteFailure(progress, claimed, batch.steps.count, outcome.status());
  }
  return stored;
}

Status Materializer::Store(const Shelf& shelf, size_t index, const Batch& batch,
                           const Formula::Outcome& outcome) {
  const AggregateRecord& record = (*shelf.ledger)[index];
  VARVE_ASSIGN(const auto collisions, FindCollisions(shelf, index, batch.steps, outcome));
  VARVE_TRY(host_.prepare(!outcome.series.empty()));
  VARVE_TRY(folder_.Replace(record, batch.range, batch.steps, outcome));
  const bool idle = batch.steps.count == 0 && !record.aggregate->needs_input;
  ledger_.Store(batch.range, idle, outcome.notes);

  const std::lock_guard lock(mutex_);
  // A collision shows until its step is computed again, or a later one has series and none
  // collides.
  std::optional<Collision>& own = progress_.at(record.id).collision;
  const bool was_known = own.has_value();
  if (own && (batch.range.Contains(own->time) ||
              (!outcome.series.empty() && batch.range.first > own->time))) {
    own.reset();
  }
  for (const Collision& collision : collisions) {
    std::optional<Collision>& known = progress_.at((*shelf.ledger)[collision.loser].id).collision;
    if (!known && !was_known) {
      Log(Severity::kError, "the aggregate {:?} fails: {}", record.aggregate->name,
          collision.message);
    }
    if (!known || known->time < collision.time) known = collision;
  }
  return {};
}

void Materializer::NoteSuccess(Progress& progress, const Batch& batch,
                               const Formula::Outcome& outcome) {
  const uint64_t samples = outcome.account.raw_samples + outcome.account.tier_buckets;
  const uint64_t values = outcome.series.size() * batch.steps.count;
  progress.listed.Remove(batch.range);
  progress.status.steps_computed += batch.steps.count;
  progress.status.samples_read += samples;
  if (progress.failed.empty()) progress.status.error.clear();
  if (batch.steps.count == 0) return;
  progress.steps_to_skip = 1;
  if (batch.steps.count < progress.batch_steps) return;
  if (samples < kBatchSamples && values < kBatchValues) {
    progress.batch_steps = std::min(2 * progress.batch_steps, kMaxBatchSteps);
  }
}

// Narrows down on a step that fails, and then looks for the start of the trouble in longer and
// longer leaps, so that the steps around it are stored and one that always fails costs little.
void Materializer::NoteFailure(Progress& progress, TimeRange claimed, size_t steps,
                               const Status& failure) {
  if (steps > 1) {
    progress.batch_steps = (steps + 3) / 4;
    return;
  }
  const TimeRange skipped = NewestOf(claimed, progress.steps_to_skip, progress.aggregate->every_ns);
  progress.steps_to_skip = std::min(progress.steps_to_skip * 2, size_t{1} << 48);
  progress.listed.Remove(skipped);
  progress.retry_uptime =
      progress.failed.empty() ? clock_.Uptime() + kRetryNs : progress.retry_uptime;
  progress.failed.Add(skipped);
  if (std::exchange(progress.status.error, failure.message()).empty()) {
    Log(Severity::kError, "the aggregate {:?} fails: {}", progress.aggregate->name,
        failure.message());
  }
}

std::vector<AggregateStatus> Materializer::Report(const LedgerView& ledger,
                                                  Timestamp first_sample) const {
  const Timestamp now = clock_.Now();
  std::vector<AggregateStatus> statuses(ledger.roster->configured());
  const std::lock_guard lock(mutex_);
  for (size_t index = 0; index < statuses.size(); ++index) {
    const AggregateRecord& record = ledger[index];
    AggregateStatus& status = statuses[index];
    if (const auto progress = progress_.find(record.id); progress != progress_.end()) {
      status = progress->second.status;
      const std::optional<Collision>& collision = progress->second.collision;
      if (status.error.empty() && collision) status.error = collision->message;
    }
    for (const TimeRange& range : record.Pending().Within({first_sample, now})) {
      const StepGrid steps = StepGrid::In(range, record.every_ns());
      status.pending_steps += steps.count;
      if (steps.count > 0 && range.last == now)
        status.lag_ns = Saturate(WideTime{now} - steps.first);
    }
  }
  for (bool spread = true; std::exchange(spread, false);) {
    for (size_t index = 0; index < statuses.size(); ++index) {
      for (const Roster::Link& source : ledger.roster->SourcesOf(index)) {
        if (!statuses[index].error.empty() || statuses[index].pending_steps == 0 ||
            statuses[source.index].error.empty() || statuses[source.index].pending_steps == 0) {
          continue;
        }
        statuses[index].error = fmt::format("it reads the aggregate {:?}, which fails",
                                            ledger[source.index].aggregate->name);
        spread = true;
      }
    }
  }
  return statuses;
}

uint64_t Materializer::backlog() const {
  const std::lock_guard lock(mutex_);
  return std::ranges::count_if(progress_,
                               [](const auto& entry) { return !entry.second.listed.empty(); });
}

}  // namespace varve::engine
