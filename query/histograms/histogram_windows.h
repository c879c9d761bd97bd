#pragma once

#include <memory>
#include <vector>

#include "query/windows/range_function.h"

namespace varve::query {

// Extends a function of floats to series that have histograms too. Those of its results last until
// the next.
class HistogramWindows final : public RangeFunction {
 public:
  // Remarks go to `position`.
  HistogramWindows(const Scope& scope, size_t position, std::unique_ptr<RangeFunction> of_floats);

  // Of the series that comes next, for remarks. It may be null.
  void set_name(const engine::Label* name) { name_ = name; }

  BucketUse bucket_use() const override { return of_floats_->bucket_use(); }
  double Scaled(double result, double factor) override;
  void Evaluate(Windows windows, engine::NumericSamples samples, std::span<double> out) override;

 private:
  // What a counter had reached before it started afresh at a sample.
  struct Reset {
    uint32_t sample;
    const Histogram* peak;
  };

  void Survey();
  uint32_t FloatsIn(size_t step) const {
    return floats_before_[windows_.ends[step]] - floats_before_[windows_.begins[step]];
  }
  uint32_t HistogramsIn(size_t step) const {
    return windows_.ends[step] - windows_.begins[step] - FloatsIn(step);
  }
  // Whether a window has histograms alone. One that has floats too gets no result.
  bool Claim(size_t step);
  const Histogram& At(size_t sample) const { return HistogramOf(samples_.values[sample]); }
  bool EndsBucket(size_t sample) const {
    return sample != 0 && buckets_[sample] != nullptr && buckets_[sample] == buckets_[sample - 1];
  }
  bool IsResetAt(size_t sample) const;

  void EvaluateFloatsAlone();
  void EvaluateSums();
  void EvaluateChanges();
  void EvaluateLastPairs();
  void CountPairs();
  // From the first sample to the last, unscaled. Null if they do not go together.
  Histogram* ChangeOf(size_t first, size_t last, std::span<const Reset> resets, bool is_counter);

  const Scope scope_;
  const size_t position_;
  const std::unique_ptr<RangeFunction> of_floats_;
  const HistogramUse use_;
  const engine::Label* name_ = nullptr;
  Histograms results_;

  // For the series under way.
  Windows windows_;
  engine::NumericSamples samples_;
  std::span<double> out_;
  unsigned faults_ = 0;
  std::vector<uint32_t> floats_before_;         // For each sample, and for the end.
  std::vector<const engine::Bucket*> buckets_;  // The one that shows each sample, if any.
};

// Does to samples what Scope::totals_only asks. For one thread.
class TotalsFilter {
 public:
  explicit TotalsFilter(MemoryCount& memory) : values_(memory), totals_(memory) {}

  // What `samples` then points to is valid until the next call.
  void Apply(engine::NumericSamples& samples);

 private:
  Array<double> values_;
  Histograms totals_;
};

}  // namespace varve::query
