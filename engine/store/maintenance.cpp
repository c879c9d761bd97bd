#include "engine/store/maintenance.h"

#include <chrono>

#include "engine/base/logging.h"
#include "engine/chunk/chunk_source.h"
#include "engine/head/head_source.h"

namespace varve::engine {
namespace {

using namespace std::chrono_literals;

// With no seal for this long, writing is slow enough to leave time for tidier merges.
constexpr auto kQuietAfter = 10s;
constexpr auto kSealRetryAfter = 1s;
constexpr auto kMergeRetryAfter = 60s;

// A merge reads each page about once, so it keeps out of the queries' cache.
constexpr size_t kCacheBytesPerInput = 512 << 10;

constexpr uint64_t kAllSegments = UINT64_MAX;

void Sleep(const std::stop_token& stop, std::chrono::seconds time) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, time, [] { return false; });
}

bool IsFailure(const Status& status) {
  return !status.ok() && status.code() != StatusCode::kCanceled;
}

template <typename Step>
Status RepeatWhileDue(Step step) {
  while (true) {
    VARVE_ASSIGN(const bool was_due, step());
    if (!was_due) return {};
  }
}

}  // namespace

Maintenance::Maintenance(Inventory& inventory, Publisher& publisher, MergeLimits limits)
    : inventory_(inventory),
      publisher_(publisher),
      limits_(limits),
      sealer_([this](const std::stop_token& stop) { SealInBackground(stop); }),
      merger_([this](const std::stop_token& stop) { MergeInBackground(stop); }) {}

Status Maintenance::Compact(uint64_t last_segment) {
  const auto never = [] { return false; };
  ++compactions_;
  Status status = RepeatWhileDue([&] { return SealOnce(last_segment, never); });
  if (status.ok()) {
    status = RepeatWhileDue([&] { return MergeOnce(Urge::kFull, last_segment, never); });
  }
  --compactions_;
  return status;
}

void Maintenance::Report(Statistics& statistics) const {
  const size_t due = ChooseInputs(Urge::kQuiet, kAllSegments).size();
  const std::lock_guard lock(mutex_);
  statistics.seal = seal_.totals;
  statistics.merge = merge_.totals;
  statistics.merge.backlog = due;
}

Result<bool> Maintenance::SealOnce(uint64_t last_segment, const std::function<bool()>& canceled) {
  const std::lock_guard turn(seal_.turn);
  const std::optional<ClosedHead> head = inventory_.OldestClosedHead();
  if (!head || head->segment > last_segment) return false;
  const RewriteOrder order{{OpenSource(head->view)},
                           {head->segment, head->segment},
                           compression::Effort::kFast,
                           canceled};
  const Status status = Account(seal_, [&] { return publisher_.Publish(order, seal_.threads); });
  if (IsFailure(status)) inventory_.SetSealFailure(status);
  VARVE_TRY(status);
  return true;
}

Result<bool> Maintenance::MergeOnce(Urge urge, uint64_t last_segment,
                                    const std::function<bool()>& canceled) {
  const std::lock_guard turn(merge_.turn);
  const Chunks inputs = ChooseInputs(urge, last_segment);
  if (inputs.empty() || canceled()) return false;
  VARVE_TRY(Account(merge_, [&] { return Merge(inputs, canceled); }));
  return true;
}

Chunks Maintenance::ChooseInputs(Urge urge, uint64_t last_segment) const {
  const std::shared_ptr<const Chunks> chunks = inventory_.chunks();
  std::vector<MergeCandidate> candidates;
  for (const auto& chunk : *chunks) {
    if (chunk->summary().segments.first > last_segment) break;
    candidates.push_back({&chunk->record(), chunk->file().damaged()});
  }
  const std::span<const MergeCandidate> chosen = PlanMerge(candidates, urge, limits_);
  if (chosen.empty()) return {};
  const auto first = chunks->begin() + (chosen.data() - candidates.data());
  return {first, first + std::ssize(chosen)};
}

Status Maintenance::Merge(const Chunks& inputs, const std::function<bool()>& canceled) {
  Cache cache(inputs.size() * kCacheBytesPerInput);
  RewriteOrder order{.segments = {inputs.front()->summary().segments.first,
                                  inputs.back()->summary().segments.last},
                     .effort = compression::Effort::kBest,
                     .canceled = canceled};
  for (const auto& chunk : inputs) {
    VARVE_ASSIGN(order.sources.emplace_back(), OpenSource(chunk, cache));
  }
  return publisher_.Publish(order, merge_.threads);
}

Status Maintenance::Account(Job& job, const std::function<Status()>& step) {
  const auto began = std::chrono::steady_clock::now();
  Status status = step();
  const std::chrono::duration<double> took = std::chrono::steady_clock::now() - began;
  if (IsFailure(status)) {
    Log(Severity::kError, "cannot {}: {}", &job == &seal_ ? "seal" : "merge", status.message());
  }
  const std::lock_guard lock(mutex_);
  job.totals.runs += status.ok();
  job.totals.failures += IsFailure(status);
  job.totals.busy_seconds += took.count();
  step_done_.notify_all();
  return status;
}

void Maintenance::SealInBackground(const std::stop_token& stop) {
  const auto canceled = [&] { return stop.stop_requested(); };
  while (inventory_.WaitForClosedHead(stop)) {
    if (IsFailure(SealOnce(kAllSegments, canceled).status())) Sleep(stop, kSealRetryAfter);
  }
}

void Maintenance::MergeInBackground(const std::stop_token& stop) {
  const auto canceled = [&] { return stop.stop_requested() || compactions_ > 0; };
  for (uint64_t seals_seen = 0; !stop.stop_requested();) {
    std::unique_lock lock(mutex_);
    const bool busy = step_done_.wait_for(lock, stop, kQuietAfter,
                                          [&] { return seal_.totals.runs != seals_seen; });
    seals_seen = seal_.totals.runs;
    lock.unlock();
    const Urge urge = busy ? Urge::kBusy : Urge::kQuiet;
    if (IsFailure(RepeatWhileDue([&] { return MergeOnce(urge, kAllSegments, canceled); }))) {
      Sleep(stop, kMergeRetryAfter);
    }
  }
}

}  // namespace varve::engine
