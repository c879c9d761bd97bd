#include "server/http/memory_budget.h"

#include <algorithm>
#include <chrono>
#include <utility>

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

bool MemoryBudget::Lease::TryGrow(size_t bytes) {
  if (bytes <= bytes_) return true;
  const std::lock_guard lock(budget_.mutex_);
  return TryResizeLocked(bytes);
}

void MemoryBudget::Lease::Shrink(size_t bytes) {
  if (bytes >= bytes_) return;
  const std::lock_guard lock(budget_.mutex_);
  TryResizeLocked(bytes);
  SetSlowLocked(std::min(slow_bytes_, bytes));
  budget_.room_freed_.notify_all();
}

bool MemoryBudget::Lease::IsInTheWay() {
  if (bytes_ == 0) return false;
  const std::lock_guard lock(budget_.mutex_);
  SetSlowLocked(bytes_);
  const bool hogs = budget_.outsider_ == this || budget_.slow_bytes_ > budget_.capacity_bytes_ / 2;
  if (budget_.usage_.waiters == 0 || !hogs) return false;
  // At once, so that no more give up than have to.
  SetSlowLocked(0);
  return true;
}

void MemoryBudget::Lease::SetSlowLocked(size_t bytes) {
  budget_.slow_bytes_ += bytes - std::exchange(slow_bytes_, bytes);
}

bool MemoryBudget::Lease::TryResizeLocked(size_t bytes) {
  const Lease*& outsider = budget_.outsider_;
  const bool place_taken = outsider != nullptr && outsider != this;
  const size_t total = budget_.usage_.bytes - bytes_ + bytes;
  const bool fits = total - (place_taken ? outsider->bytes_ : 0) <= budget_.capacity_bytes_;
  if (!fits && (place_taken || bytes > budget_.outsider_bytes_)) return false;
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
