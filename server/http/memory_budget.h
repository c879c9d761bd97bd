#pragma once

#include <condition_variable>
#include <cstddef>
#include <functional>
#include <mutex>

#include "engine/base/status.h"

namespace varve::server {

// Bounds the memory of requests in flight. Thread-safe.
class MemoryBudget {
 public:
  // One request's room, given back when it is destroyed.
  class Lease {
   public:
    explicit Lease(MemoryBudget& budget) : budget_(budget) {}
    Lease(const Lease&) = delete;
    ~Lease() { Shrink(0); }

    // Makes the lease at least this large. While there is no room it calls `may_wait` every few
    // milliseconds, and gives up with its failure. Requires: within max_bytes().
    Status Grow(size_t bytes, const std::function<Status()>& may_wait);
    // The same, if there is room at once.
    [[nodiscard]] bool TryGrow(size_t bytes);
    // Makes the lease at most this large.
    void Shrink(size_t bytes);

    // For a holder that waits for a slow client: whether it should give up, since others wait for
    // its room. Slow holders together may keep half of the capacity.
    bool IsInTheWay();

    size_t bytes() const { return bytes_; }
    // What it can come to in time, whatever the others do.
    size_t max_bytes() const {
      return budget_.outsider_bytes_ != 0 ? budget_.outsider_bytes_ : budget_.capacity_bytes_;
    }

   private:
    bool TryResizeLocked(size_t bytes);
    void SetSlowLocked(size_t bytes);

    MemoryBudget& budget_;
    size_t bytes_ = 0;
    size_t slow_bytes_ = 0;
  };

  struct Usage {
    size_t bytes = 0;
    size_t waiters = 0;
  };

  // Requests that take room bit by bit could all end up waiting for each other. So one lease at a
  // time, of up to `outsider_bytes`, may stand outside the capacity.
  explicit MemoryBudget(size_t capacity_bytes, size_t outsider_bytes = 0)
      : capacity_bytes_(capacity_bytes), outsider_bytes_(outsider_bytes) {}

  Usage usage() const;

 private:
  const size_t capacity_bytes_;
  const size_t outsider_bytes_;
  mutable std::mutex mutex_;
  std::condition_variable room_freed_;
  Usage usage_;  // Counts the outsider too.
  size_t slow_bytes_ = 0;
  const Lease* outsider_ = nullptr;
};

}  // namespace varve::server
