#include <algorithm>
#include <cmath>

#include "query/kernels/samples.h"
#include "query/windows/range_function.h"
#include "query/windows/slide.h"

namespace varve::query {
namespace {

using engine::NumericSamples;

class SumFunction final : public RangeFunction {
 public:
  SumFunction(MemoryCount& memory, bool mean)
      : mean_(mean),
        totals_(memory),
        slider_(memory),
        scaled_values_(memory),
        scaled_out_(memory) {}

  BucketUse bucket_use() const override { return {true, !mean_, &engine::Bucket::sum, 0}; }
  HistogramUse histogram_use() const override {
    return mean_ ? HistogramUse::kMean : HistogramUse::kSum;
  }

  void Evaluate(Windows windows, NumericSamples samples, std::span<double> out) override {
    const bool overlap = out.size() > 1 && windows.grid.length_ns > windows.grid.stride_ns;
    if (overlap && SubtractTotals(windows, samples.values, out)) return;
    if (Slide(windows, samples.values.data(), out)) return;
    // A sum may have overflowed on the way to a result that fits.
    scaled_values_.resize(samples.size());
    scaled_out_.resize(out.size());
    std::ranges::transform(samples.values, scaled_values_.begin(),
                           [](double value) { return value * kOverflowGuard; });
    Slide(windows, scaled_values_.data(), scaled_out_);
    for (size_t i = 0; i < out.size(); ++i) {
      if (!std::isfinite(out[i]) && !IsAbsent(out[i])) out[i] = scaled_out_[i] / kOverflowGuard;
    }
  }

 private:
  // A window's sum is the difference of two running totals, where these can be kept exact.
  bool SubtractTotals(Windows windows, std::span<const double> values, std::span<double> out) {
    const size_t size = values.size() + 1;
    totals_.resize(2 * size);
    double* const high = totals_.data();
    double* const low = high + size;
    if (!SplitForExactSums(values, high + 1, low + 1)) return false;
    double high_total = high[0] = 0;
    double low_total = low[0] = 0;
    for (size_t i = 1; i < size; ++i) {
      high[i] = high_total += high[i];
      low[i] = low_total += low[i];
    }
    for (size_t i = 0; i < out.size(); ++i) {
      const uint32_t begin = windows.begins[i];
      const uint32_t end = windows.ends[i];
      const double sum = (high[end] - high[begin]) + (low[end] - low[begin]);
      out[i] = begin == end ? kAbsent : mean_ ? sum / windows.count(i) : sum;
    }
    return true;
  }

  // Returns whether every result is finite.
  bool Slide(const Windows& windows, const double* values, std::span<double> out) {
    bool finite = true;
    slider_.Run(
        windows.begins, windows.ends, out,
        [=](size_t begin, size_t end) { return SumOfRun(values, begin, end); },
        [&](size_t i, const CompensatedSum& sum) {
          const double total = sum.total();
          finite &= std::isfinite(total);
          return mean_ ? total / windows.count(i) : total;
        });
    return finite;
  }

  const bool mean_;
  Array<double> totals_;
  Slider<CompensatedSum> slider_;
  Array<double> scaled_values_;
  Array<double> scaled_out_;
};

template <bool kMax>
class ExtremeFunction final : public RangeFunction {
 public:
  explicit ExtremeFunction(MemoryCount& memory) : slider_(memory) {}

  BucketUse bucket_use() const override {
    return {true, false, kMax ? &engine::Bucket::max : &engine::Bucket::min, NAN};
  }

  void Evaluate(Windows windows, NumericSamples samples, std::span<double> out) override {
    const double* const values = samples.values.data();
    const auto summarize = [=](size_t begin, size_t end) -> Best {
      if (end - begin >= kMinVectorRun) return {ExtremeOf({values + begin, values + end}, kMax)};
      // Past any leading NaN, this compiles to one instruction a value, with no branch.
      double best = values[begin];
      while (std::isnan(best) && ++begin < end) best = values[begin];
      while (++begin < end)
        best = kMax ? std::max(best, values[begin]) : std::min(best, values[begin]);
      return {best};
    };
    slider_.Run(windows.begins, windows.ends, out, summarize,
                [](size_t, Best best) { return best.value; });
  }

 private:
  struct Best {
    double value = NAN;
    void Add(Best later) { value = Extreme<kMax>(value, later.value); }
  };

  Slider<Best> slider_;
};

// The means and the sums of products of deviations of values and, if kTimed, of times. Means are
// kept relative to the first sample, so a small variation on a large value keeps its digits.
template <bool kTimed>
struct Moments {
  static Moments Of(const NumericSamples& samples, size_t begin, size_t end) {
    Moments m{static_cast<double>(end - begin), samples.values[begin], samples.times[begin]};
    for (size_t i = begin; i < end; ++i) {
      m.mean_value += samples.values[i] - m.first_value;
      if constexpr (kTimed) m.mean_time += SecondsBetween(m.first_time, samples.times[i]);
    }
    m.mean_value /= m.count;
    m.mean_time /= m.count;
    for (size_t i = begin; i < end; ++i) {
      const double time = kTimed ? SecondsBetween(m.first_time, samples.times[i]) : 0;
      m.AddProducts(time - m.mean_time, samples.values[i] - m.first_value - m.mean_value, 1);
    }
    return m;
  }

  void Add(const Moments& later) {
    if (later.count == 0) return;
    if (count == 0) {
      *this = later;
      return;
    }
    const double value_gap = (later.first_value - first_value) + (later.mean_value - mean_value);
    const double time_gap =
        kTimed ? SecondsBetween(first_time, later.first_time) + (later.mean_time - mean_time) : 0;
    const double share = later.count / (count + later.count);
    squares += later.squares;
    products += later.products;
    AddProducts(time_gap, value_gap, count * share);
    mean_value += value_gap * share;
    mean_time += time_gap * share;
    count += later.count;
  }

  void AddProducts(double time_gap, double value_gap, double weight) {
    squares += (kTimed ? time_gap * time_gap : value_gap * value_gap) * weight;
    if constexpr (kTimed) products += time_gap * value_gap * weight;
  }

  double count = 0;
  double first_value = 0;
  Timestamp first_time = 0;
  double mean_value = 0;
  double mean_time = 0;
  double squares = 0;   // Of times if kTimed, else of values.
  double products = 0;  // Of times and values.
};

// Applies finish(step, moments) to each window.
template <bool kTimed, typename Finish>
class MomentFunction final : public RangeFunction {
 public:
  MomentFunction(MemoryCount& memory, Finish finish) : slider_(memory), finish_(finish) {}

  void Evaluate(Windows windows, NumericSamples samples, std::span<double> out) override {
    slider_.Run(
        windows.begins, windows.ends, out,
        [&](size_t begin, size_t end) { return Moments<kTimed>::Of(samples, begin, end); },
        [&](size_t i, const Moments<kTimed>& m) { return finish_(windows.first_step + i, m); });
  }

 private:
  Slider<Moments<kTimed>> slider_;
  Finish finish_;
};

template <bool kTimed, typename Finish>
std::unique_ptr<RangeFunction> FromMoments(const Scope& scope, Finish finish) {
  return std::make_unique<MomentFunction<kTimed, Finish>>(scope.context.memory(), finish);
}

}  // namespace

std::unique_ptr<RangeFunction> NewSum(const Scope& scope, const double*) {
  return std::make_unique<SumFunction>(scope.context.memory(), false);
}

std::unique_ptr<RangeFunction> NewMean(const Scope& scope, const double*) {
  return std::make_unique<SumFunction>(scope.context.memory(), true);
}

std::unique_ptr<RangeFunction> NewMin(const Scope& scope, const double*) {
  return std::make_unique<ExtremeFunction<false>>(scope.context.memory());
}

std::unique_ptr<RangeFunction> NewMax(const Scope& scope, const double*) {
  return std::make_unique<ExtremeFunction<true>>(scope.context.memory());
}

std::unique_ptr<RangeFunction> NewVariance(const Scope& scope, const double*) {
  return FromMoments<false>(scope, [](size_t, const auto& m) { return m.squares / m.count; });
}

std::unique_ptr<RangeFunction> NewDeviation(const Scope& scope, const double*) {
  return FromMoments<false>(scope,
                            [](size_t, const auto& m) { return std::sqrt(m.squares / m.count); });
}

std::unique_ptr<RangeFunction> NewSlope(const Scope& scope, const double*) {
  return FromMoments<true>(
      scope, [](size_t, const auto& m) { return m.count < 2 ? kAbsent : m.products / m.squares; });
}

std::unique_ptr<RangeFunction> NewPrediction(const Scope& scope, const double* parameter) {
  return FromMoments<true>(scope, [grid = scope.grid, parameter](size_t step, const auto& m) {
    if (m.count < 2) return kAbsent;
    const auto since_first = static_cast<double>(WideTime{grid.time(step)} - m.first_time) / 1e9;
    const double ahead = since_first - m.mean_time + parameter[step];
    return m.first_value + (m.mean_value + m.products / m.squares * ahead);
  });
}

}  // namespace varve::query
