#include "query/windows/range_function.h"

namespace varve::query {
namespace {

using engine::NumericSamples;
using enum HistogramUse;

// Applies rule(samples, begin, end) to each window that is not empty.
template <typename Rule>
class EdgeFunction final : public RangeFunction {
 public:
  explicit EdgeFunction(HistogramUse use) : use_(use) {}

  // One that takes a sample as it is finds that among those which a bucket shows.
  BucketUse bucket_use() const override { return {.exact = use_ == kAsAnyValue}; }
  HistogramUse histogram_use() const override { return use_; }
  void Evaluate(Windows windows, NumericSamples samples, std::span<double> out) override {
    for (size_t i = 0; i < out.size(); ++i) {
      const size_t begin = windows.begins[i];
      const size_t end = windows.ends[i];
      out[i] = begin == end ? kAbsent : Rule()(samples, begin, end);
    }
  }

 private:
  const HistogramUse use_;
};

template <typename Rule>
std::unique_ptr<RangeFunction> FromRule(HistogramUse use, Rule /*rule*/) {
  return std::make_unique<EdgeFunction<Rule>>(use);
}

class CountFunction final : public RangeFunction {
 public:
  BucketUse bucket_use() const override { return {.exact = true, .grows_with_window = true}; }
  HistogramUse histogram_use() const override { return kAsAnyValue; }
  void Evaluate(Windows windows, NumericSamples /*samples*/, std::span<double> out) override {
    for (size_t i = 0; i < out.size(); ++i) {
      out[i] = windows.begins[i] == windows.ends[i] ? kAbsent : windows.count(i);
    }
  }
};

}  // namespace

std::unique_ptr<RangeFunction> NewFirst(const Scope&, const double*) {
  return FromRule(kAsAnyValue,
                  [](const NumericSamples& s, size_t begin, size_t) { return s.values[begin]; });
}

// A staleness marker, if it is left in, comes out as a step with no value.
std::unique_ptr<RangeFunction> NewLast(const Scope&, const double*) {
  return FromRule(kAsAnyValue,
                  [](const NumericSamples& s, size_t, size_t end) { return s.values[end - 1]; });
}

std::unique_ptr<RangeFunction> NewLastTime(const Scope&, const double*) {
  return FromRule(kAsAnyValue, [](const NumericSamples& s, size_t, size_t end) {
    return IsAbsent(s.values[end - 1]) ? kAbsent : SecondsOf(s.times[end - 1]);
  });
}

std::unique_ptr<RangeFunction> NewCount(const Scope&, const double*) {
  return std::make_unique<CountFunction>();
}

std::unique_ptr<RangeFunction> NewPresent(const Scope&, const double*) {
  return FromRule(kAsAnyValue, [](const NumericSamples&, size_t, size_t) { return 1.0; });
}

std::unique_ptr<RangeFunction> NewInstantDelta(const Scope&, const double*) {
  return FromRule(kInstantDelta, [](const NumericSamples& s, size_t begin, size_t end) {
    return end - begin < 2 ? kAbsent : s.values[end - 1] - s.values[end - 2];
  });
}

std::unique_ptr<RangeFunction> NewInstantRate(const Scope&, const double*) {
  return FromRule(kInstantRate, [](const NumericSamples& s, size_t begin, size_t end) {
    if (end - begin < 2) return kAbsent;
    const double last = s.values[end - 1];
    const double before = s.values[end - 2];
    return (last < before ? last : last - before) /
           SecondsBetween(s.times[end - 2], s.times[end - 1]);
  });
}

}  // namespace varve::query
