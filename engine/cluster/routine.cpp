#include "engine/cluster/routine.h"

#include "engine/base/logging.h"

namespace varve::engine {
namespace {

constexpr std::chrono::minutes kReminder(10);

}  // namespace

Routine::Routine(std::string title, std::chrono::milliseconds pause, Job job)
    : title_(std::move(title)),
      pause_(pause),
      job_(std::move(job)),
      thread_([this](const std::stop_token& stop) { Run(stop); }) {}

void Routine::Wake() {
  const std::lock_guard lock(mutex_);
  wanted_ = true;
  woken_.notify_one();
}

void Routine::Run(const std::stop_token& stop) {
  std::chrono::steady_clock::time_point logged;
  while (true) {
    std::unique_lock lock(mutex_);
    woken_.wait_for(lock, stop, pause_, [this] { return std::exchange(wanted_, false); });
    lock.unlock();
    if (stop.stop_requested()) return;
    const Status done = job_([&] { return stop.stop_requested(); });
    if (stop.stop_requested()) return;
    const auto now = std::chrono::steady_clock::now();
    const bool was_failing = is_failing_.exchange(!done.ok());
    if (done.ok() && was_failing) Log(Severity::kInfo, "{} works again", title_);
    if (done.ok() || (was_failing && now - logged < kReminder)) continue;
    Log(Severity::kError, "{} fails: {}", title_, done.message());
    logged = now;
  }
}

}  // namespace varve::engine
