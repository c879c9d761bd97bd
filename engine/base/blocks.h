#pragma once

#include <algorithm>

#include "compression/block.h"

namespace varve::engine {

// Calls visit(first, count) for each block of a column of `size` values.
template <typename Visit>
void ForEachBlock(size_t size, Visit visit) {
  for (size_t first = 0; first < size; first += compression::kMaxBlockValues) {
    visit(first, std::min(size - first, compression::kMaxBlockValues));
  }
}

}  // namespace varve::engine
