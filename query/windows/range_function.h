#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "engine/model/value.h"
#include "query/runtime/context.h"

namespace varve::query {

struct Extrapolation;

// How the buckets among some samples lie, and what that does to the windows over them.
struct BucketLayout {
  // How far rounding moved the edges of a window, in nanoseconds.
  struct Shift {
    int64_t start;
    int64_t end;
  };

  static uint32_t SamplesShown(const engine::Bucket& bucket) {
    return bucket.first_time == bucket.last_time ? 1 : 2;
  }

  std::span<const uint32_t>
      first_samples;               // For each bucket, the index of the first that it shows.
  std::span<const double> counts;  // For each window, the samples that it stands for.
  std::span<const Shift> shifts;
};

// For consecutive steps, the samples [begin, end) that each one sees. Neither bound ever falls.
struct Windows {
  double count(size_t i) const { return buckets ? buckets->counts[i] : ends[i] - begins[i]; }

  std::span<const uint32_t> begins;
  std::span<const uint32_t> ends;
  size_t first_step = 0;
  WindowGrid grid;
  const BucketLayout* buckets = nullptr;  // Null if there are none.
};

// What a function makes of a bucket. By default it sees the first and last sample.
struct BucketUse {
  // Whether a window of whole buckets gives what their samples would.
  bool exact = false;
  // Whether the result is scaled back when the window was rounded.
  bool grows_with_window = false;
  // If set, this is shown in place of the first sample, and `neutral` in place of the last.
  double engine::Bucket::* member = nullptr;
  double neutral = 0;
};

// What a function makes of a window that has histograms.
enum class HistogramUse : uint8_t {
  kIgnore,
  kAsAnyValue,
  kSum,
  kMean,
  kDelta,
  kIncrease,  // And rate.
  kInstantDelta,
  kInstantRate,
  kChanges,
  kResets,
};

// Gives a value for each window of one series at a time. For one thread. Arguments come by value,
// or a loop would have to load them again after each store.
class RangeFunction {
 public:
  virtual ~RangeFunction() = default;

  virtual BucketUse bucket_use() const { return {}; }
  virtual HistogramUse histogram_use() const { return HistogramUse::kIgnore; }
  // For a function that extrapolates, how it does so for the windows last prepared.
  virtual const Extrapolation* extrapolation() const { return nullptr; }
  // One of its results, times a factor.
  virtual double Scaled(double result, double factor) { return result * factor; }

  // Called before Evaluate whenever the times or the windows differ from the last ones. Most series
  // share theirs with their neighbours, so what follows from times alone belongs here.
  virtual void Prepare(Windows /*windows*/, std::span<const Timestamp> /*times*/) {}

  // `out` has a value for each window. The work is about linear in samples plus windows.
  virtual void Evaluate(Windows windows, engine::NumericSamples samples, std::span<double> out) = 0;
};

// `parameter` is the function's scalar argument at each step, if it has one.
using RangeFunctionMaker = std::unique_ptr<RangeFunction> (*)(const Scope& scope,
                                                              const double* parameter);

// Functions of the samples at a window's edges.
std::unique_ptr<RangeFunction> NewFirst(const Scope&, const double*);
std::unique_ptr<RangeFunction> NewLast(const Scope&, const double*);
std::unique_ptr<RangeFunction> NewLastTime(const Scope&, const double*);
std::unique_ptr<RangeFunction> NewCount(const Scope&, const double*);
std::unique_ptr<RangeFunction> NewPresent(const Scope&, const double*);
std::unique_ptr<RangeFunction> NewInstantDelta(const Scope&, const double*);
std::unique_ptr<RangeFunction> NewInstantRate(const Scope&, const double*);

// Functions of how the values change.
std::unique_ptr<RangeFunction> NewDelta(const Scope&, const double*);
std::unique_ptr<RangeFunction> NewIncrease(const Scope&, const double*);
std::unique_ptr<RangeFunction> NewRate(const Scope&, const double*);
std::unique_ptr<RangeFunction> NewChanges(const Scope&, const double*);
std::unique_ptr<RangeFunction> NewResets(const Scope&, const double*);

// Functions of a summary that can be merged.
std::unique_ptr<RangeFunction> NewSum(const Scope&, const double*);
std::unique_ptr<RangeFunction> NewMean(const Scope&, const double*);
std::unique_ptr<RangeFunction> NewMin(const Scope&, const double*);
std::unique_ptr<RangeFunction> NewMax(const Scope&, const double*);
std::unique_ptr<RangeFunction> NewVariance(const Scope&, const double*);
std::unique_ptr<RangeFunction> NewDeviation(const Scope&, const double*);
std::unique_ptr<RangeFunction> NewSlope(const Scope&, const double*);
std::unique_ptr<RangeFunction> NewPrediction(const Scope&, const double*);

std::unique_ptr<RangeFunction> NewQuantile(const Scope&, const double*);

}  // namespace varve::query
