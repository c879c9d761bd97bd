#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

namespace varve::engine {

// Hands out memory that never moves and is freed all at once. One thread allocates at a time;
// others may read what it has published.
class Arena {
 public:
  // Uninitialized, and aligned to a word.
  template <typename T>
  T* Allocate(size_t count) {
    static_assert(std::is_trivially_destructible_v<T> && alignof(T) <= sizeof(uint64_t));
    const size_t words = (count * sizeof(T) + sizeof(uint64_t) - 1) / sizeof(uint64_t);
    if (words > free_.size()) [[unlikely]] {
      AddSlab(words);
    }
    uint64_t* start = free_.data();
    free_ = free_.subspan(words);
    return reinterpret_cast<T*>(start);
  }

  std::string_view Copy(std::string_view text) {
    char* copy = Allocate<char>(text.size());
    std::ranges::copy(text, copy);
    return {copy, text.size()};
  }

  size_t used_bytes() const { return (slab_words_ - free_.size()) * sizeof(uint64_t); }

 private:
  // Slabs double from the first size to the second, so a small arena stays small.
  static constexpr size_t kMinSlabWords = 512;
  static constexpr size_t kMaxSlabWords = 128 << 10;

  void AddSlab(size_t needed_words) {
    const size_t words =
        std::max(needed_words, std::clamp(slab_words_, kMinSlabWords, kMaxSlabWords));
    slabs_.push_back(std::make_unique_for_overwrite<uint64_t[]>(words));
    free_ = {slabs_.back().get(), words};
    slab_words_ += words;
  }

  std::vector<std::unique_ptr<uint64_t[]>> slabs_;
  std::span<uint64_t> free_;
  size_t slab_words_ = 0;
};

}  // namespace varve::engine
