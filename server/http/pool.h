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
    void operator()(Item* item) const { pool->Keep(std::unique_ptr<Item>(item)); }
    Pool* pool = nullptr;
  };
  // Must not outlive the pool.
  using Loan = std::unique_ptr<Item, GiveBack>;

  // An item that would take the idle ones past `max_idle_bytes`, by `measure`, is freed.
  Pool(size_t max_idle_bytes, Measure measure)
      : max_idle_bytes_(max_idle_bytes), measure_(measure) {}

  Loan Borrow() {
    const std::lock_guard lock(mutex_);
    if (idle_.empty()) idle_.push_back(std::make_unique<Item>());
    Loan loan(idle_.back().release(), GiveBack{this});
    idle_.pop_back();
    idle_bytes_ -= measure_(*loan);
    return loan;
  }

 private:
  void Keep(std::unique_ptr<Item> item) {
    const size_t bytes = measure_(*item);
    const std::lock_guard lock(mutex_);
    if (idle_bytes_ + bytes > max_idle_bytes_) return;
    idle_.push_back(std::move(item));
    idle_bytes_ += bytes;
  }

  const size_t max_idle_bytes_;
  const Measure measure_;  // Of a new item, 0.
  std::mutex mutex_;
  std::vector<std::unique_ptr<Item>> idle_;
  size_t idle_bytes_ = 0;
};

class BufferPool : public Pool<Bytes> {
 public:
  explicit BufferPool(size_t max_idle_bytes)
      : Pool(max_idle_bytes, [](const Bytes& buffer) { return buffer.capacity(); }) {}

  Loan BorrowEmpty() {
    Loan buffer = Borrow();
    buffer->clear();
    return buffer;
  }
};

}  // namespace varve::server
