#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <span>
#include <utility>

#include "compression/buffer.h"
#include "engine/base/arena.h"

namespace varve::query {

// The bytes that one query holds. Counting never fails: the Context compares the count with the
// limit before each large allocation and after each series.
using MemoryCount = std::atomic<size_t>;

// Counts some bytes for as long as it lives.
class Charge {
 public:
  explicit Charge(MemoryCount& count, size_t bytes = 0) : count_(&count) { RaiseTo(bytes); }
  Charge(Charge&& other) noexcept : count_(other.count_), bytes_(std::exchange(other.bytes_, 0)) {}
  Charge& operator=(Charge&&) = delete;
  ~Charge() {
    if (bytes_ != 0) count_->fetch_sub(bytes_, std::memory_order_relaxed);
  }

  void RaiseTo(size_t bytes) {
    if (bytes <= bytes_) return;
    count_->fetch_add(bytes - bytes_, std::memory_order_relaxed);
    bytes_ = bytes;
  }

 private:
  MemoryCount* count_;
  size_t bytes_ = 0;
};

// A Buffer that is counted. Its elements start uninitialized.
template <typename T>
class Array {
 public:
  explicit Array(MemoryCount& count, size_t size = 0) : charge_(count) { resize(size); }
  Array(MemoryCount& count, size_t size, T value) : Array(count, size) {
    std::fill_n(data(), size, value);
  }

  T* data() { return buffer_.data(); }
  const T* data() const { return buffer_.data(); }
  size_t size() const { return buffer_.size(); }
  T* begin() { return data(); }
  T* end() { return data() + size(); }
  const T* begin() const { return data(); }
  const T* end() const { return data() + size(); }
  T& operator[](size_t index) { return buffer_[index]; }
  const T& operator[](size_t index) const { return buffer_[index]; }

  void resize(size_t size) {
    buffer_.resize(size);
    charge_.RaiseTo(buffer_.capacity() * sizeof(T));
  }
  void push_back(const T& value) {
    resize(size() + 1);
    buffer_.back() = value;
  }

 private:
  Buffer<T> buffer_;
  Charge charge_;
};

// An Arena that is counted. For one thread.
class CountedArena {
 public:
  explicit CountedArena(MemoryCount& count) : charge_(count) {}

  template <typename T>
  T* Allocate(size_t count) {
    constexpr size_t kChargeUnit = 4096;
    T* memory = arena_.Allocate<T>(count);
    charge_.RaiseTo(arena_.used_bytes() / kChargeUnit * kChargeUnit);
    return memory;
  }

  template <typename T>
  std::span<const T> Copy(std::span<const T> values) {
    T* copy = Allocate<T>(values.size());
    std::ranges::copy(values, copy);
    return {copy, values.size()};
  }

 private:
  engine::Arena arena_;
  Charge charge_;
};

// One value for each step of a grid, or kAbsent.
using Row = Array<double>;

}  // namespace varve::query
