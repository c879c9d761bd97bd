// A row holds a histogram as a number that points to it: see engine/model/value.h. Those of a row
// that a cursor fills last until its next read, so whoever holds a row longer keeps copies.

#pragma once

#include <algorithm>
#include <span>

#include "engine/model/histogram.h"
#include "query/runtime/memory.h"

namespace varve::query {

using engine::Histogram;
using engine::HistogramOf;
using engine::IsHistogram;
using engine::ResetHint;

inline bool HasHistogram(std::span<const double> row) {
  return std::ranges::any_of(row, IsHistogram);
}

// A HistogramStore that is counted. For one thread.
class Histograms {
 public:
  explicit Histograms(MemoryCount& memory) : charge_(memory) {}

  Histogram& Add(const Histogram& histogram) {
    constexpr size_t kChargeUnit = 4096;
    charge_.RaiseTo(store_.used_bytes() / kChargeUnit * kChargeUnit);
    return store_.Add(histogram);
  }
  // Makes the histograms of `row` copies that are kept here.
  void Keep(std::span<double> row) {
    for (double& value : row) {
      if (IsHistogram(value)) value = AsNumber(Add(HistogramOf(value)));
    }
  }
  void Clear() { store_.Clear(); }

 private:
  engine::HistogramStore store_;
  Charge charge_;
};

}  // namespace varve::query
