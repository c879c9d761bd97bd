#pragma once

#include <cstdint>
#include <span>

#include "query/kernels/samples.h"
#include "query/runtime/memory.h"

namespace varve::query {

// Summarizes sliding windows, and never takes a sample out of a summary again: that would lose
// digits to a large value, or everything to a NaN, long after it has left the window.
//
// Windows that overlap share a pivot. The parts before it are summarized once, from the pivot
// backwards, and the part after it grows with each step. So no sample is read more than twice.
//
// A Summary starts empty, and Add(later) merges another into it.
template <typename Summary, typename List = Array<Summary>>
class Slider {
 public:
  Slider() = default;
  explicit Slider(MemoryCount& memory) : fronts_(memory) {}

  // Sets out[i] to finish(i, summary of window i), or to kAbsent if it is empty. summarize(begin,
  // end) gives the Summary of a run of samples that is not empty.
  template <typename Summarize, typename Finish>
  void Run(std::span<const uint32_t> begins, std::span<const uint32_t> ends, std::span<double> out,
           const Summarize& summarize, const Finish& finish) {
    fronts_.resize(out.size());
    size_t pivot = 0;
    size_t back_end = 0;
    Summary back;
    for (size_t i = 0; i < out.size(); ++i) {
      const size_t begin = begins[i];
      const size_t end = ends[i];
      if (begin == end) {
        out[i] = kAbsent;
      } else if (begin < pivot) {
        if (back_end < end) back.Add(summarize(std::exchange(back_end, end), end));
        Summary whole = fronts_[i];
        whole.Add(back);
        out[i] = finish(i, whole);
      } else {
        pivot = back_end = end;
        back = {};
        size_t last = i;
        while (last + 1 < out.size() && begins[last + 1] < pivot) ++last;
        Summary front = summarize(begins[last], pivot);
        for (; last > i; --last) {
          fronts_[last] = front;
          if (begins[last - 1] == begins[last]) continue;
          front = summarize(begins[last - 1], begins[last]);
          front.Add(fronts_[last]);
        }
        out[i] = finish(i, front);
      }
    }
  }

 private:
  List fronts_;
};

// Requires: begin < end.
inline CompensatedSum SumOfRun(const double* values, size_t begin, size_t end) {
  if (end - begin >= kMinVectorRun) return SumOf({values + begin, values + end});
  CompensatedSum sum{values[begin]};
  while (++begin < end) sum.Add(values[begin]);
  return sum;
}

}  // namespace varve::query
