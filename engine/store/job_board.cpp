#include "engine/store/job_board.h"

#include <chrono>

#include "engine/base/logging.h"

namespace varve::engine {

Result<bool> JobBoard::Run(JobKind kind, const std::function<Result<bool>()>& step) {
  const auto began = std::chrono::steady_clock::now();
  Result<bool> worked = step();
  const std::chrono::duration<double> took = std::chrono::steady_clock::now() - began;

  const std::lock_guard lock(mutex_);
  Statistics::Job& job = jobs_[kind];
  job.busy_seconds += took.count();
  if (worked.ok() && *worked) {
    ++job.runs;
    job.last_run = clock_.Now();
    job.last_error.clear();
  } else if (IsFailure(worked.status())) {
    ++job.failures;
    job.last_error = worked.status().message();
    Log(Severity::kError, "cannot {}: {}", kJobNames[kind], job.last_error);
  }
  return worked;
}

void JobBoard::Report(Statistics& statistics) const {
  const std::lock_guard lock(mutex_);
  statistics.jobs = jobs_;
}

}  // namespace varve::engine
