#include <cmath>

#include "query/kernels/samples.h"
#include "query/windows/range_function.h"
#include "query/windows/slide.h"

namespace varve::query {
namespace {

using engine::NumericSamples;

// Adds to each window's change the values that its counter had just before each reset.
class ResetCorrection {
 public:
  explicit ResetCorrection(MemoryCount& memory)
      : drops_(memory), peaks_(memory), bounds_(memory), sums_(memory), slider_(memory) {}

  void Apply(const Windows& windows, const NumericSamples& samples, std::span<double> changes) {
    const size_t count =
        windows.buckets ? FindResets(samples, *windows.buckets) : FindResets(samples.values);
    if (count == 0) return;

    // Resets are rare, so most windows lie before the first or after the last.
    const size_t first = std::ranges::upper_bound(windows.ends, drops_[0]) - windows.ends.begin();
    const size_t last =
        std::ranges::lower_bound(windows.begins, drops_[count - 1]) - windows.begins.begin();
    if (first >= last) return;
    const size_t steps = last - first;
    bounds_.resize(2 * steps);
    const std::span<uint32_t> begins(bounds_.data(), steps);
    const std::span<uint32_t> ends(bounds_.data() + steps, steps);
    uint32_t begin = 0;
    uint32_t end = 0;
    for (size_t i = 0; i < steps; ++i) {
      while (begin < count && drops_[begin] <= windows.begins[first + i]) ++begin;
      while (end < count && drops_[end] < windows.ends[first + i]) ++end;
      begins[i] = begin;
      ends[i] = std::max(begin, end);
    }
    sums_.resize(steps);
    slider_.Run(
        begins, ends, sums_,
        [&](size_t from, size_t to) { return SumOfRun(peaks_.data(), from, to); },
        [&](size_t i, const CompensatedSum& sum) { return changes[first + i] += sum.total(); });
  }

 private:
  // Both fill in `drops_` and `peaks_`, and return how many there are.
  size_t FindResets(std::span<const double> values) {
    drops_.resize(values.size());
    peaks_.resize(FindDrops(values, drops_.data()));
    for (size_t i = 0; i < peaks_.size(); ++i) peaks_[i] = values[drops_[i] - 1];
    return peaks_.size();
  }

  // A bucket's resets count as one, at its last sample, whatever the two that it shows suggest.
  size_t FindResets(const NumericSamples& samples, const BucketLayout& layout) {
    drops_.resize(samples.size());
    peaks_.resize(samples.size());
    size_t count = 0;
    const auto search = [&](size_t begin, size_t end) {
      const size_t found = FindDrops(samples.values.subspan(begin, end - begin), &drops_[count]);
      for (const size_t last = count + found; count < last; ++count) {
        drops_[count] += begin;
        peaks_[count] = samples.values[drops_[count] - 1];
      }
    };
    size_t next = 0;
    for (size_t i = 0; i < samples.buckets.size(); ++i) {
      if (BucketLayout::SamplesShown(samples.buckets[i]) == 1) continue;
      const size_t last = layout.first_samples[i] + 1;
      search(std::exchange(next, last), last);
      drops_[count] = last;
      peaks_[count] = samples.buckets[i].reset_sum;
      count += peaks_[count] != 0 ? 1 : 0;
    }
    search(next, samples.size());
    return count;
  }

  Array<uint32_t> drops_;
  Array<double> peaks_;
  Array<uint32_t> bounds_;
  Array<double> sums_;
  Slider<CompensatedSum> slider_;
};

// delta, increase and rate: the change from a window's first sample to its last, extended to the
// window's edges where the series seems to go on beyond them.
class ExtrapolatedChange final : public RangeFunction {
 public:
  ExtrapolatedChange(MemoryCount& memory, bool is_counter, bool per_second)
      : is_counter_(is_counter), per_second_(per_second), planes_(memory), resets_(memory) {}

  BucketUse bucket_use() const override { return {.exact = true, .grows_with_window = true}; }
  HistogramUse histogram_use() const override {
    return is_counter_ ? HistogramUse::kIncrease : HistogramUse::kDelta;
  }
  const Extrapolation* extrapolation() const override { return &extrapolation_; }

  void Prepare(Windows windows, std::span<const Timestamp> times) override {
    const size_t steps = windows.begins.size();
    planes_.resize(4 * steps);
    double* const sampled = planes_.data();
    double* const to_start = sampled + steps;
    double* const to_end = to_start + steps;
    double* const intervals = firsts_ = to_end + steps;
    const int64_t length = windows.grid.length_ns;
    extrapolation_ = {sampled, to_start, to_end, per_second_ ? SecondsBetween(0, length) : 1};

    // Distances within a window fit 64 bits, so it does no harm that the edges may wrap.
    const auto distance = [](uint64_t from, uint64_t to) {
      return static_cast<double>(static_cast<int64_t>(to - from));
    };
    auto edge = static_cast<uint64_t>(windows.grid.end(windows.first_step));
    for (size_t i = 0; i < steps; ++i, edge += windows.grid.stride_ns) {
      const auto [first, last] = EdgesOf(windows, i);
      const Timestamp first_time = times[first];
      const Timestamp last_time = times[last];
      intervals[i] = last - first;
      sampled[i] = distance(first_time, last_time);
      to_start[i] = distance(edge - length, first_time);
      to_end[i] = distance(last_time, edge);
    }
    for (size_t i = 0; windows.buckets != nullptr && i < steps; ++i) {
      intervals[i] = std::max(windows.count(i) - 1, 0.0);
      to_start[i] -= static_cast<double>(windows.buckets->shifts[i].start);
      to_end[i] += static_cast<double>(windows.buckets->shifts[i].end);
    }
    MeasureExtrapolation(extrapolation_, {intervals, steps});
  }

  void Evaluate(Windows windows, NumericSamples samples, std::span<double> out) override {
    const double* const values = samples.values.data();
    double* const firsts = firsts_;
    for (size_t i = 0; i < out.size(); ++i) {
      const auto [first, last] = EdgesOf(windows, i);
      const double first_value = values[first];
      out[i] = values[last] - first_value;
      firsts[i] = first_value;
    }
    if (is_counter_) resets_.Apply(windows, samples, out);
    Extrapolate(extrapolation_, is_counter_ ? firsts_ : nullptr, out);
  }

 private:
  // The indexes of a window's first and last sample. For an empty one, any sample stands in.
  static std::pair<uint32_t, uint32_t> EdgesOf(const Windows& windows, size_t i) {
    const uint32_t begin = windows.begins[i];
    const uint32_t end = windows.ends[i];
    if (begin == end) [[unlikely]]
      return {0, 0};
    return {begin, end - 1};
  }

  const bool is_counter_;
  const bool per_second_;
  Array<double> planes_;
  double* firsts_ = nullptr;
  Extrapolation extrapolation_{};
  ResetCorrection resets_;
};

// Counts the neighbouring samples of a window for which kCounts(before, after) holds.
template <bool (*kCounts)(double, double), HistogramUse kUse>
class PairCount final : public RangeFunction {
 public:
  explicit PairCount(MemoryCount& memory) : totals_(memory) {}

  HistogramUse histogram_use() const override { return kUse; }
  void Evaluate(Windows windows, NumericSamples samples, std::span<double> out) override {
    totals_.resize(samples.size());
    uint32_t total = totals_[0] = 0;
    for (size_t i = 1; i < samples.size(); ++i) {
      total += kCounts(samples.values[i - 1], samples.values[i]);
      totals_[i] = total;
    }
    for (size_t i = 0; i < out.size(); ++i) {
      const size_t begin = windows.begins[i];
      const size_t end = windows.ends[i];
      out[i] = begin == end ? kAbsent : totals_[end - 1] - totals_[begin];
    }
  }

 private:
  Array<uint32_t> totals_;
};

bool Drops(double before, double after) { return after < before; }

}  // namespace

std::unique_ptr<RangeFunction> NewDelta(const Scope& scope, const double*) {
  return std::make_unique<ExtrapolatedChange>(scope.context.memory(), false, false);
}

std::unique_ptr<RangeFunction> NewIncrease(const Scope& scope, const double*) {
  return std::make_unique<ExtrapolatedChange>(scope.context.memory(), true, false);
}

std::unique_ptr<RangeFunction> NewRate(const Scope& scope, const double*) {
  return std::make_unique<ExtrapolatedChange>(scope.context.memory(), true, true);
}

std::unique_ptr<RangeFunction> NewChanges(const Scope& scope, const double*) {
  return std::make_unique<PairCount<Differs, HistogramUse::kChanges>>(scope.context.memory());
}

std::unique_ptr<RangeFunction> NewResets(const Scope& scope, const double*) {
  return std::make_unique<PairCount<Drops, HistogramUse::kResets>>(scope.context.memory());
}

}  // namespace varve::query
