#include "engine/index/sort.h"

#include <hwy/contrib/sort/vqsort.h>

#include <algorithm>

namespace varve::engine {
namespace {

template <typename T>
void Sort(std::span<T> numbers) {
  if (std::ranges::is_sorted(numbers)) return;
  thread_local const hwy::Sorter sorter;
  sorter(numbers.data(), numbers.size(), hwy::SortAscending());
}

}  // namespace

void SortNumbers(std::span<uint32_t> numbers) { Sort(numbers); }
void SortNumbers(std::span<uint64_t> numbers) { Sort(numbers); }

}  // namespace varve::engine
