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

  void Apply(const Windows& windows, std::span<const double> values, std::span<double> changes) {
    drops_.resize(values.size());
    const size_t count = FindDrops(values, drops_.data());
    if (count == 0) return;
    peaks_.resize(count);
    for (size_t i = 0; i < count; ++i) peaks_[i] = values[drops_[i] - 1];

    const size_t steps = changes.size();
    bounds_.resize(2 * steps);
    const std::span<uint32_t> begins(bounds_.data(), steps);
    const std::span<uint32_t> ends(bounds_.data() + steps, steps);
    uint32_t begin = 0;
    uint32_t end = 0;
    for (size_t i = 0; i < steps; ++i) {
      while (begin < count && drops_[begin] <= windows.begins[i]) ++begin;
      while (end < count && drops_[end] < windows.ends[i]) ++end;
      begins[i] = begin;
      ends[i] = std::max(begin, end);
    }
    sums_.resize(steps);
    slider_.Run(
        begins, ends, sums_,
        [&](size_t from, size_t to) { return SumOfRun(peaks_.data(), from, to); },
        [&](size_t i, const CompensatedSum& sum) { return changes[i] += sum.total(); });
  }

 private:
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

  void Prepare(const Windows& windows, std::span<const Timestamp> times) override {
    const size_t steps = windows.begins.size();
    planes_.resize(4 * steps);
    double* const sampled = planes_.data();
    double* const to_start = sampled + steps;
    double* const to_end = to_start + steps;
    firsts_ = to_end + steps;
    const int64_t length = windows.grid.length_ns;
    extrapolation_ = {sampled, to_start, to_end, per_second_ ? SecondsBetween(0, length) : 1};

    for (size_t i = 0; i < steps; ++i) {
      const size_t count = windows.ends[i] - windows.begins[i];
      if (count < 2) {
        sampled[i] = kAbsent;
        to_start[i] = to_end[i] = 0;
        continue;
      }
      const Timestamp first = times[windows.begins[i]];
      const Timestamp last = times[windows.ends[i] - 1];
      const WideTime edge = windows.grid.end(windows.first_step + i);
      sampled[i] = SecondsBetween(first, last);
      // A gap well over the usual interval means that the series starts or ends in the window.
      const double interval = sampled[i] / static_cast<double>(count - 1);
      const auto extension = [&](double gap) { return gap >= interval * 1.1 ? interval / 2 : gap; };
      to_start[i] = extension(SecondsBetween(edge - length, first));
      to_end[i] = extension(SecondsBetween(last, edge));
    }
  }

  void Evaluate(const Windows& windows, const NumericSamples& samples,
                std::span<double> out) override {
    const double* const values = samples.values.data();
    for (size_t i = 0; i < out.size(); ++i) {
      const bool empty = windows.begins[i] == windows.ends[i];
      const double first = values[empty ? 0 : windows.begins[i]];
      firsts_[i] = first;
      out[i] = values[empty ? 0 : windows.ends[i] - 1] - first;
    }
    if (is_counter_) resets_.Apply(windows, samples.values, out);
    Extrapolate(extrapolation_, is_counter_ ? firsts_ : nullptr, out);
  }

 private:
  const bool is_counter_;
  const bool per_second_;
  Array<double> planes_;
  double* firsts_ = nullptr;
  Extrapolation extrapolation_{};
  ResetCorrection resets_;
};

// Counts the neighbouring samples of a window for which kCounts(before, after) holds.
template <bool (*kCounts)(double, double)>
class PairCount final : public RangeFunction {
 public:
  explicit PairCount(MemoryCount& memory) : totals_(memory) {}

  void Evaluate(const Windows& windows, const NumericSamples& samples,
                std::span<double> out) override {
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

bool Differs(double before, double after) {
  return before != after && !(std::isnan(before) && std::isnan(after));
}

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
  return std::make_unique<PairCount<Differs>>(scope.context.memory());
}

std::unique_ptr<RangeFunction> NewResets(const Scope& scope, const double*) {
  return std::make_unique<PairCount<Drops>>(scope.context.memory());
}

}  // namespace varve::query
