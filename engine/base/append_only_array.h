#pragma once

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <span>
#include <type_traits>

namespace varve::engine {

// The first elements of an AppendOnlyArray. They stay valid and unchanged whatever the array does
// next, so they may be read with no lock.
template <typename T>
class ArrayPrefix {
 public:
  size_t size() const { return size_; }
  const T& operator[](size_t index) const { return storage_.get()[index]; }
  std::span<const T> span() const { return {storage_.get(), size_}; }

 protected:
  std::shared_ptr<T> storage_;
  size_t size_ = 0;
};

// An array that one thread at a time extends. Copy it into an ArrayPrefix to share it.
template <typename T>
class AppendOnlyArray : public ArrayPrefix<T> {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  // Returns the index of `value`.
  size_t Append(const T& value) {
    if (this->size_ == capacity_) [[unlikely]] {
      Grow();
    }
    std::construct_at(this->storage_.get() + this->size_, value);
    return this->size_++;
  }

 private:
  // The old storage lives on for as long as a prefix holds it.
  void Grow() {
    capacity_ = std::max<size_t>(16, capacity_ * 2);
    std::shared_ptr<T> grown(static_cast<T*>(::operator new(capacity_ * sizeof(T))),
                             [](T* storage) { ::operator delete(storage); });
    std::uninitialized_copy_n(this->storage_.get(), this->size_, grown.get());
    this->storage_ = std::move(grown);
  }

  size_t capacity_ = 0;
};

}  // namespace varve::engine
