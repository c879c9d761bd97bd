#pragma once

#include <cstdint>
#include <span>

#include "compression/buffer.h"
#include "engine/base/time_ranges.h"
#include "engine/model/histogram.h"

namespace varve::engine {

// Joins the steps of one series, stored or evaluated, with the samples that clients wrote to it. A
// written sample stands in for the first step at or after its time. For one thread; what it returns
// is valid until the next Clear, and the written samples must be too.
class StepJoiner {
 public:
  void Clear();
  // Adds those that lie in `counted`. Of two steps at one time, the one added first counts.
  void AddSteps(std::span<const Timestamp> times, std::span<const double> values, int64_t every_ns,
                std::span<const TimeRange> counted);

  // With an `every_ns`, which is that of the written samples, the series is a live aggregate's, and
  // written staleness markers are dropped. If it `marks_ends`, each step that no other follows gets
  // one where the next would be. The stamp of the result is 0.
  NumericSamples JoinNumbers(const NumericSamples& written, int64_t every_ns, bool marks_ends);
  // `written` may start before `range`.
  TypedSamples JoinTyped(const TypedSamples& written, TimeRange range);

 private:
  void SortSteps();
  // Calls one or the other, with an index, for each sample and step that counts, in order of time.
  template <typename IsMarker, typename OnWritten, typename OnStep>
  void Walk(std::span<const Timestamp> written, std::span<const Bucket> buckets, IsMarker is_marker,
            OnWritten on_written, OnStep on_step) const;

  Buffer<Timestamp> step_times_;
  Buffer<double> step_values_;
  Buffer<int64_t> step_lengths_;
  bool in_order_ = true;
  bool one_length_ = true;

  Buffer<Timestamp> times_;
  Buffer<double> values_;
  Buffer<ValueType> types_;
  Buffer<Word> words_;
  Buffer<int64_t> lengths_;
  Bytes text_pool_;
  HistogramStore histograms_;
};

}  // namespace varve::engine
