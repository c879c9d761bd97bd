#include "server/http/memory_budget.h"

#include <chrono>

namespace varve::server {
namespace {

constexpr std::chrono::milliseconds kPollInterval(20);

}  // namespace

Status MemoryBudget::Lease::Grow(size_t bytes, const std::function<Status()>& may_wait) {
  if (bytes <= bytes_) return {};
  std::unique_lock lock(budget_.mutex_);
  Status status;
  ++budget_.usage_.waiters;
  while (status.ok() && !TryResizeLocked(bytes)) {
    budget_.room_freed_.wait_for(lock, kPollInterval);
    status = may_wait();
  }
  --budget_.usage_.waiters;
  return status;
}

void MemoryBudget::Lease::Shrink(size_t bytes) {
  if (bytes >= bytes_) return;
  const std::lock_guard lock(budget_.mutex_);
  TryResizeLocked(bytes);
  budget_.room_freed_.notify_all();
}

bool MemoryBudget::Lease::TryResizeLocked(size_t bytes) {
  const Lease*& outsider = budget_.outsider_;
  const bool place_taken = outsider != nullptr && outsider != this;
  const size_t total = budget_.usage_.bytes - bytes_ + bytes;
  const bool fits = total - (place_taken ? outsider->bytes_ : 0) <= budget_.capacity_bytes_;
  if (place_taken && !fits) return false;
  if (!place_taken) outsider = fits ? nullptr : this;
  budget_.usage_.bytes = total;
  bytes_ = bytes;
  return true;
}

MemoryBudget::Usage MemoryBudget::usage() const {
  const std::lock_guard lock(mutex_);
  return usage_;
}

}  // namespace varve::server
