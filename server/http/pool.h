#pragma once

#include <cstddef>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "compression/buffer.h"

namespace varve::server {

// Lends working memory, so that a busy server reuses pages that are mapped and warm while an idle
// connection holds none. An item comes back as its last user left it. Thread-safe.
template <typename Item>
class Pool {
 public:
  using Measure = size_t (*)(const Item&);

  struct GiveBack {
    void operator()(Item* item) const { pool->Keep(std::unique_ptr<Item>(item), lent_bytes); }
    Pool* pool = nullptr;
    size_t lent_bytes = 0;
  };
  // Must not outlive the pool.
  using Loan = std::unique_ptr<Item, GiveBack>;

  // An item that would take the pool past `max_bytes`, by `measure`, is freed. What it has lent
  // counts too, because a borrower may need far less than it gets, and hold it for long.
  Pool(size_t max_bytes, Measure measure) : max_bytes_(max_bytes), measure_(measure) {}

  Loan Borrow() {
    const std::lock_guard lock(mutex_);
    if (idle_.empty()) idle_.push_back(std::make_unique<Item>());
    const size_t bytes = measure_(*idle_.back());
    Loan loan(idle_.back().release(), GiveBack{this, bytes});
    idle_.pop_back();
    return loan;
  }

 private:
  void Keep(std::unique_ptr<Item> item, size_t lent_bytes) {
    const size_t bytes = measure_(*item);
    const std::lock_guard lock(mutex_);
    bytes_ -= lent_bytes;
    if (bytes_ + bytes > max_bytes_) return;
    idle_.push_back(std::move(item));
    bytes_ += bytes;
  }

  const size_t max_bytes_;
  const Measure measure_;  // Of a new item, 0.
  std::mutex mutex_;
  std::vector<std::unique_ptr<Item>> idle_;
  size_t bytes_ = 0;
};

class BufferPool : public Pool<Bytes> {
 public:
  explicit BufferPool(size_t max_bytes)
      : Pool(max_bytes, [](const Bytes& buffer) { return buffer.capacity(); }) {}

  Loan BorrowEmpty() {
    Loan buffer = Borrow();
    buffer->clear();
    return buffer;
  }
};

}  // namespace varve::server
