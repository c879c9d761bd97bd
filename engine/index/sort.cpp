#include "engine/index/sort.h"

#include <hwy/contrib/sort/vqsort.h>

#include <algorithm>

namespace varve::engine {
namespace {

// Highway asks the kernel for a seed at each sort, which takes longer than sorting so few.
constexpr size_t kFewNumbers = 128;

template <typename T>
void Sort(std::span<T> numbers) {
  if (std::ranges::is_sorted(numbers)) return;
  if (numbers.size() < kFewNumbers) return std::sort(numbers.begin(), numbers.end());
  thread_local const hwy::Sorter sorter;
  sorter(numbers.data(), numbers.size(), hwy::SortAscending());
}

}  // namespace

void SortNumbers(std::span<uint32_t> numbers) { Sort(numbers); }
void SortNumbers(std::span<uint64_t> numbers) { Sort(numbers); }

}  // namespace varve::engine
