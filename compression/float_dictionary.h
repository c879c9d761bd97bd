#pragma once

#include <span>

#include "compression/kernels.h"

namespace varve::compression {

// The distinct floats of a column, for columns that have few: ratios of small counts, or readings
// of a coarse converter. They are kept in order, so that a smooth column has smooth ranks.
class FloatDictionary {
 public:
  static constexpr size_t kMaxEntries = 256;

  // Fails, and soon, if the column has too many distinct floats to gain by a dictionary.
  [[nodiscard]] bool Build(Words floats);

  std::span<const double> entries() const { return {entries_.data(), size_}; }
  // Each value's place in entries().
  Words ranks() const { return {ranks_.items.data(), value_count_}; }

 private:
  size_t size_;
  size_t value_count_;
  std::array<double, kMaxEntries> entries_;
  Scratch<int64_t> ranks_;
};

}  // namespace varve::compression
