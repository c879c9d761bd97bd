#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdlib>
#include <cstring>
#include <new>
#include <span>
#include <string_view>
#include <type_traits>
#include <utility>

namespace varve {

// A growable array that leaves new elements uninitialized, which std::vector cannot: decoders
// size a buffer and then fill it, and zeroing it first would cost as much as decoding.
template <typename T>
class Buffer {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  using value_type = T;

  Buffer() = default;
  explicit Buffer(size_t size) { resize(size); }
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  Buffer(Buffer&& other) noexcept { swap(other); }
  Buffer& operator=(Buffer&& other) noexcept {
    Buffer(std::move(other)).swap(*this);
    return *this;
  }
  ~Buffer() { std::free(data_); }

  T* data() { return data_; }
  const T* data() const { return data_; }
  size_t size() const { return size_; }
  size_t capacity() const { return capacity_; }
  bool empty() const { return size_ == 0; }
  T* begin() { return data_; }
  T* end() { return data_ + size_; }
  const T* begin() const { return data_; }
  const T* end() const { return data_ + size_; }
  T& operator[](size_t index) { return data_[index]; }
  const T& operator[](size_t index) const { return data_[index]; }
  T& back() { return data_[size_ - 1]; }
  const T& back() const { return data_[size_ - 1]; }

  void clear() { size_ = 0; }
  void reserve(size_t capacity) {
    if (capacity > capacity_) [[unlikely]] {
      Grow(capacity);
    }
  }
  void resize(size_t size) {
    reserve(size);
    size_ = size;
  }
  void push_back(T value) { *Extend(1) = value; }
  void swap(Buffer& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    std::swap(capacity_, other.capacity_);
  }

  // Adds `count` uninitialized elements and returns the first.
  T* Extend(size_t count) {
    resize(size_ + count);
    return end() - count;
  }

  // Requires: `values` lies outside this buffer.
  void Append(std::span<const T> values) {
    if (!values.empty()) std::memcpy(Extend(values.size()), values.data(), values.size_bytes());
  }

 private:
  [[gnu::noinline]] void Grow(size_t needed) {
    const size_t capacity = std::max(needed, capacity_ * 2);
    void* grown = std::realloc(data_, capacity * sizeof(T));
    if (grown == nullptr) throw std::bad_alloc();
    data_ = static_cast<T*>(grown);
    capacity_ = capacity;
  }

  T* data_ = nullptr;
  size_t size_ = 0;
  size_t capacity_ = 0;
};

// Owned bytes. Borrowed bytes are a std::string_view.
class Bytes : public Buffer<char> {
 public:
  using Buffer::Buffer;

  void Append(std::string_view text) { Buffer::Append(text); }
  std::string_view view() const { return {data(), size()}; }
};

}  // namespace varve
