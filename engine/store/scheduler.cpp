#include "engine/store/scheduler.h"

namespace varve::engine {
namespace {

using namespace std::chrono_literals;

// There is time for tidier merges when writing is so slow that no head was sealed for the first of
// these, or when it has paused for the second.
constexpr auto kQuietAfter = 10s;
constexpr auto kPause = 100ms;
constexpr auto kSealRetryAfter = 1s;
constexpr auto kWorkRetryAfter = 30s;

void Sleep(const std::stop_token& stop, std::chrono::seconds time) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, time, [] { return false; });
}

}  // namespace

Scheduler::Scheduler(Inventory& inventory, Publisher& publisher, Committer& committer, Grace& grace,
                     Ledger& ledger, AggregateKeeper& aggregates, const Clock& clock,
                     ThreadPool& threads, MergeLimits limits)
    : inventory_(inventory),
      publisher_(publisher),
      committer_(committer),
      grace_(grace),
      aggregates_(aggregates),
      board_(clock),
      sealer_(inventory, publisher, committer, board_),
      merger_(inventory, publisher, threads, limits),
      ager_(inventory, publisher, sealer_, grace, ledger, threads, limits) {}

void Scheduler::StartSealing() {
  sealing_thread_ = std::jthread([this](const std::stop_token& stop) { SealInBackground(stop); });
}

void Scheduler::StartOtherJobs() {
  working_thread_ = std::jthread([this](const std::stop_token& stop) { WorkInBackground(stop); });
}

void Scheduler::Wake() {
  const std::lock_guard lock(mutex_);
  wanted_ = true;
  woken_.notify_one();
}

Status Scheduler::Compact() {
  const uint64_t last_write = grace_.last_write();
  ++takeovers_;  // Already, so that the seals start no merge that would be done over.

  // Expiry and purges may free the space that a failed seal lacks, so they go ahead.
  const Result<uint64_t> sealed = sealer_.SealAll();
  const Status worked = TakeOver({Urge::kFull, sealed.ok() ? *sealed : UINT64_MAX, last_write});
  --takeovers_;
  return sealed.ok() ? worked : sealed.status();
}

Status Scheduler::CatchUp() {
  const Status sealed = sealer_.SealClosed();
  const Status worked = TakeOver({Urge::kQuiet});
  return sealed.ok() ? worked : sealed;
}

void Scheduler::Report(Statistics& statistics) const {
  board_.Report(statistics);
  merger_.ReportBacklog(statistics);
  ager_.ReportBacklog(statistics);
  aggregates_.Report(statistics);
}

Status Scheduler::TakeOver(const Shift& shift) {
  ++takeovers_;
  Status worked = Work(shift);
  --takeovers_;
  return worked;
}

Status Scheduler::Work(const Shift& shift) {
  const std::lock_guard turn(turn_);
  Status failure = grace_.WantsMark() ? publisher_.Publish(Publisher::KeepAll) : Status();
  // Returns whether there was a step to take. One that failed is not offered again.
  const auto run = [&](JobKind kind, const std::function<Result<bool>()>& step) {
    const Result<bool> worked = board_.Run(kind, step);
    if (IsFailure(worked.status()) && failure.ok()) failure = worked.status();
    return !worked.ok() || *worked;
  };

  merger_.ForgetFailures();
  const auto materialize = [&] {
    return run(kMaterializeJob, [&] { return aggregates_.Step(shift.canceled); });
  };
  using enum AggregateKeeper::Haste;
  aggregates_.Begin(shift.forced_through ? kForced : shift.urge ? kDue : kBackground);
  // Pending steps hold back their inputs. The background ages those in a later shift.
  while (shift.urge && materialize()) {
  }
  ager_.Begin(shift.forced_through);
  for (bool worked = true; worked && !shift.canceled();) {
    const bool materialized = materialize();
    // Until a backlog has been aged, merge and purge only what its next steps will not change.
    const std::optional<JobKind> aging = ager_.NextJob();
    if (aging) run(*aging, [&] { return ager_.Step(shift.canceled); });
    const Urge urge = aging ? Urge::kBusy : shift.urge.value_or(PresentUrge());
    const bool merged =
        run(kMergeJob, [&] { return merger_.MergeOnce(urge, shift.last_segment, shift.canceled); });
    const bool purged = run(kPurgeJob, [&] {
      return merger_.PurgeOnce(aging ? ager_.passed() : kMaxTimestamp, shift.canceled);
    });
    worked = materialized || aging || merged || purged;
    // Steady writing can keep a shift going for days, in which more becomes due.
    if (!worked || shift.urge || !failure.ok()) continue;
    if (!aging) ager_.Begin(std::nullopt);
    aggregates_.Begin(kBackground);
  }
  publisher_.reserve().Refit();  // The files that the last step replaced are gone only now.
  return failure;
}

Urge Scheduler::PresentUrge() {
  const std::lock_guard lock(mutex_);
  const auto now = std::chrono::steady_clock::now();
  const uint64_t samples = committer_.samples_written();
  if (std::exchange(seen_samples_, samples) != samples) seen_write_at_ = now;
  const bool busy = now < last_seal_ + kQuietAfter && now < seen_write_at_ + kPause;
  return busy ? Urge::kBusy : Urge::kQuiet;
}

void Scheduler::SealInBackground(const std::stop_token& stop) {
  const Canceled canceled = [&] { return stop.stop_requested(); };
  while (inventory_.WaitForClosedHead(stop)) {
    if (IsFailure(sealer_.SealOnce(UINT64_MAX, canceled).status())) {
      Sleep(stop, kSealRetryAfter);
      continue;
    }
    const std::lock_guard lock(mutex_);
    wanted_ = true;
    last_seal_ = std::chrono::steady_clock::now();
    woken_.notify_one();
  }
}

void Scheduler::WorkInBackground(const std::stop_token& stop) {
  YieldToOthers();
  const Canceled canceled = [&] { return stop.stop_requested() || takeovers_ > 0; };
  for (bool left_drafts = false;;) {
    std::unique_lock lock(mutex_);
    const bool woken = woken_.wait_for(lock, stop, left_drafts ? kPause : kQuietAfter,
                                       [this] { return std::exchange(wanted_, false); });
    lock.unlock();
    if (stop.stop_requested()) return;
    const bool busy = PresentUrge() == Urge::kBusy;
    if (std::exchange(left_drafts, busy) && busy && !woken) continue;
    if (!Work({.canceled = canceled}).ok()) Sleep(stop, kWorkRetryAfter);
  }
}

}  // namespace varve::engine
