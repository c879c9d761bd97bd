#include "compression/float_dictionary.h"

#include <algorithm>

namespace varve::compression {
namespace {

// Orders floats' bits as the floats are ordered, NaNs included, and is its own inverse.
int64_t SortKey(int64_t bits) { return bits < 0 ? bits ^ INT64_MAX : bits; }

}  // namespace

bool FloatDictionary::Build(Words floats) {
  // The table is small and stays mostly empty, so it is several times faster than a general one.
  constexpr unsigned kSlotBits = 11;
  constexpr uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
  std::array<uint16_t, 1 << kSlotBits> slots{};  // An index into `keys`, where 0 is none.
  std::array<int64_t, 1 + kMaxEntries> keys;
  const size_t most = std::min(kMaxEntries, floats.size() / 3);
  size_t size = 0;
  for (size_t i = 0; i < floats.size(); ++i) {
    const int64_t key = SortKey(floats[i]);
    size_t slot = (key ^ key >> 32) * kGoldenRatio >> (64 - kSlotBits);
    while (slots[slot] != 0 && keys[slots[slot]] != key) slot = (slot + 1) % slots.size();
    if (slots[slot] == 0) {
      if (size == most || size > 32 + i * 3 / 4) return false;
      slots[slot] = ++size;
      keys[size] = key;
    }
    ranks_.items[i] = slots[slot];
  }

  // Counting the lower keys has no branch to mispredict, and so beats sorting at this size.
  std::array<uint8_t, 1 + kMaxEntries> rank_of;
  for (size_t index = 1; index <= size; ++index) {
    rank_of[index] = Simd().count_below({&keys[1], size}, keys[index]);
    entries_[rank_of[index]] = std::bit_cast<double>(SortKey(keys[index]));
  }
  for (int64_t& rank : ranks_.first(floats.size())) rank = rank_of[rank];
  size_ = size;
  value_count_ = floats.size();
  return true;
}

}  // namespace varve::compression
