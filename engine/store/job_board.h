#pragma once

#include <functional>
#include <mutex>

#include "engine/base/canceled.h"
#include "engine/base/status.h"
#include "engine/statistics.h"

namespace varve::engine {

inline bool IsFailure(const Status& status) {
  return !status.ok() && status.code() != StatusCode::kCanceled;
}

// Keeps the account of background work, and logs its failures. Thread-safe.
class JobBoard {
 public:
  explicit JobBoard(const Clock& clock) : clock_(clock) {}

  // `step` returns whether it found something to do.
  Result<bool> Run(JobKind kind, const std::function<Result<bool>()>& step);
  void Report(Statistics& statistics) const;

 private:
  const Clock& clock_;
  mutable std::mutex mutex_;
  decltype(Statistics::jobs) jobs_;
};

}  // namespace varve::engine
