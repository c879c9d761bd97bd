#pragma once

#include <condition_variable>
#include <cstddef>
#include <functional>
#include <mutex>

#include "engine/base/status.h"

namespace varve::server {

// Bounds the memory of requests in flight. Requests that take room bit by bit could all end up
// waiting for each other, and one may need more than there is. So one lease at a time may stand
// outside the budget, whatever its size. Thread-safe.
class MemoryBudget {
 public:
  // One request's room, given back when it is destroyed.
  class Lease {
   public:
    explicit Lease(MemoryBudget& budget) : budget_(budget) {}
    Lease(const Lease&) = delete;
    ~Lease() { Shrink(0); }

    // Makes the lease at least this large. While there is no room it calls `may_wait` every few
    // milliseconds, and gives up with its failure.
    Status Grow(size_t bytes, const std::function<Status()>& may_wait);
    // Makes the lease at most this large.
    void Shrink(size_t bytes);

    size_t bytes() const { return bytes_; }

   private:
    bool TryResizeLocked(size_t bytes);

    MemoryBudget& budget_;
    size_t bytes_ = 0;
  };

  struct Usage {
    size_t bytes = 0;
    size_t waiters = 0;
  };

  explicit MemoryBudget(size_t capacity_bytes) : capacity_bytes_(capacity_bytes) {}

  Usage usage() const;

 private:
  const size_t capacity_bytes_;
  mutable std::mutex mutex_;
  std::condition_variable room_freed_;
  Usage usage_;  // Counts the outsider too.
  const Lease* outsider_ = nullptr;
};

}  // namespace varve::server
