#include "query/histograms/histogram_windows.h"

#include "query/histograms/faults.h"
#include "query/kernels/arithmetic.h"
#include "query/kernels/samples.h"
#include "query/windows/slide.h"

namespace varve::query {
namespace {

using enum HistogramUse;

double Scale(Histogram& histogram, double factor) {
  for (double& figure : histogram.figures) figure *= factor;
  return AsNumber(histogram);
}

}  // namespace

HistogramWindows::HistogramWindows(const Scope& scope, size_t position,
                                   std::unique_ptr<RangeFunction> of_floats)
    : scope_(scope),
      position_(position),
      of_floats_(std::move(of_floats)),
      use_(of_floats_->histogram_use()),
      results_(scope.context.memory()) {}

double HistogramWindows::Scaled(double result, double factor) {
  return IsHistogram(result) ? Scale(results_.Add(HistogramOf(result)), factor) : result * factor;
}

void HistogramWindows::Evaluate(Windows windows, engine::NumericSamples samples,
                                std::span<double> out) {
  windows_ = windows;
  samples_ = samples;
  out_ = out;
  results_.Clear();
  Survey();
  const size_t floats = floats_before_.back();
  if (floats != samples.size() && use_ == kIgnore) {
    EvaluateFloatsAlone();
  } else {
    of_floats_->Prepare(windows, samples.times);
    std::ranges::fill(out, kAbsent);
    if (floats != 0) of_floats_->Evaluate(windows, samples, out);
    if (floats == samples.size()) return;
  }
  if (use_ == kSum || use_ == kMean) EvaluateSums();
  if (use_ == kDelta || use_ == kIncrease) EvaluateChanges();
  if (use_ == kInstantDelta || use_ == kInstantRate) EvaluateLastPairs();
  if (use_ == kChanges || use_ == kResets) CountPairs();
  RemarkOn(std::exchange(faults_, 0), scope_, position_, name_);
}

void HistogramWindows::Survey() {
  floats_before_.assign(1, 0);
  for (const double value : samples_.values) {
    floats_before_.push_back(floats_before_.back() + (IsHistogram(value) ? 0 : 1));
  }
  buckets_.assign(samples_.size(), nullptr);
  for (size_t i = 0; i < samples_.buckets.size(); ++i) {
    const engine::Bucket& bucket = samples_.buckets[i];
    std::fill_n(&buckets_[windows_.buckets->first_samples[i]], BucketLayout::SamplesShown(bucket),
                &bucket);
  }
}

bool HistogramWindows::Claim(size_t step) {
  if (HistogramsIn(step) == 0) return false;
  out_[step] = kAbsent;
  if (FloatsIn(step) != 0) faults_ |= kMixedWithFloats;
  return FloatsIn(step) == 0;
}

bool HistogramWindows::IsResetAt(size_t sample) const {
  const ResetHint hint = At(sample).hint;
  if (scope_.totals_only && hint != ResetHint::kGauge) return hint == ResetHint::kReset;
  return IsReset(At(sample - 1), At(sample));
}

void HistogramWindows::EvaluateFloatsAlone() {
  std::vector<Timestamp> times;
  std::vector<double> values;
  for (size_t i = 0; i < samples_.size(); ++i) {
    if (IsHistogram(samples_.values[i])) continue;
    times.push_back(samples_.times[i]);
    values.push_back(samples_.values[i]);
  }
  std::ranges::fill(out_, kAbsent);
  if (times.empty()) return;
  std::vector<uint32_t> begins;
  std::vector<uint32_t> ends;
  for (size_t step = 0; step < out_.size(); ++step) {
    begins.push_back(floats_before_[windows_.begins[step]]);
    ends.push_back(floats_before_[windows_.ends[step]]);
    if (FloatsIn(step) != 0 && HistogramsIn(step) != 0) faults_ |= kIgnoredAmongFloats;
  }
  const Windows windows{begins, ends, windows_.first_step, windows_.grid};
  of_floats_->Prepare(windows, times);
  of_floats_->Evaluate(windows, {times, values}, out_);
}

void HistogramWindows::EvaluateSums() {
  const auto summarize = [this](size_t begin, size_t end) {
    engine::HistogramSum sum;
    for (size_t i = begin; i < end; ++i) {
      if (!IsHistogram(samples_.values[i]) || EndsBucket(i)) continue;
      const engine::Bucket* bucket = buckets_[i];
      bucket == nullptr ? sum.Add(At(i)) : sum.Add(HistogramOf(bucket->sum), bucket->count);
    }
    return sum;
  };
  const auto finish = [this](size_t step, const engine::HistogramSum& sum) {
    return Claim(step) && !sum.empty() ? ResultOf(sum, use_ == kMean, results_, faults_)
                                       : out_[step];
  };
  Slider<engine::HistogramSum, std::vector<engine::HistogramSum>>().Run(
      windows_.begins, windows_.ends, out_, summarize, finish);
}

Histogram* HistogramWindows::ChangeOf(size_t first, size_t last, std::span<const Reset> resets,
                                      bool is_counter) {
  for (const size_t edge : {first, last}) {
    const bool is_gauge = At(edge).hint == ResetHint::kGauge;
    if (is_gauge == is_counter) faults_ |= is_counter ? kNotCounter : kNotGauge;
  }
  Histogram& change = results_.Add(At(last));
  bool alike = true;
  const auto add = [&](const Histogram& term, double factor) {
    alike = alike && AreAlike(change, term);
    if (alike && AddTo(change, term, factor)) faults_ |= kMixedBounds;
  };
  // A first sample that would be taken away and added again is left out, whatever its buckets.
  if (!resets.empty() && resets[0].peak == &At(first)) {
    resets = resets.subspan(1);
  } else {
    add(At(first), -1);
  }
  for (const Reset& reset : resets) add(*reset.peak, 1);
  if (!alike) faults_ |= kMixedKinds;
  change.hint = ResetHint::kGauge;
  return alike ? &change : nullptr;
}

void HistogramWindows::EvaluateChanges() {
  const bool is_counter = use_ == kIncrease;
  std::vector<Reset> resets;
  for (uint32_t i = 1; is_counter && i < samples_.size(); ++i) {
    if (floats_before_[i - 1] != floats_before_[i + 1]) continue;
    if (!EndsBucket(i)) {
      if (IsResetAt(i)) resets.push_back({i, &At(i - 1)});
    } else if (IsHistogram(buckets_[i]->reset_sum)) {
      resets.push_back({i, &HistogramOf(buckets_[i]->reset_sum)});
    }
  }

  // The factors are those of a float that rises by 1, and is as many such rises above zero.
  std::vector<Histogram*> changes(out_.size());
  std::vector<double> factors(out_.size(), 1);
  std::vector<double> rises_above_zero(out_.size(), -1);
  for (size_t step = 0; step < out_.size(); ++step) {
    if (!Claim(step) || HistogramsIn(step) < 2) continue;
    const uint32_t first = windows_.begins[step];
    const uint32_t last = windows_.ends[step] - 1;
    const std::span within(std::ranges::upper_bound(resets, first, {}, &Reset::sample),
                           std::ranges::upper_bound(resets, last, {}, &Reset::sample));
    const Histogram* change = changes[step] = ChangeOf(first, last, within, is_counter);
    if (change != nullptr && change->count() > 0) {
      rises_above_zero[step] = At(first).count() / change->count();
    }
  }
  Extrapolate(*of_floats_->extrapolation(), is_counter ? rises_above_zero.data() : nullptr,
              factors);
  for (size_t step = 0; step < out_.size(); ++step) {
    if (changes[step] == nullptr || IsAbsent(factors[step])) continue;
    out_[step] = Scale(*changes[step], factors[step]);
  }
}

void HistogramWindows::EvaluateLastPairs() {
  const bool is_rate = use_ == kInstantRate;
  for (size_t step = 0; step < out_.size(); ++step) {
    if (windows_.ends[step] - windows_.begins[step] < 2) continue;
    const uint32_t last = windows_.ends[step] - 1;
    const uint32_t floats = floats_before_[last + 1] - floats_before_[last - 1];
    if (floats == 2) continue;
    out_[step] = kAbsent;
    if (floats == 1) {
      faults_ |= kMixedWithFloats;
      continue;
    }
    const Reset reset{last, &At(last - 1)};
    Histogram* change =
        ChangeOf(last - 1, last, {&reset, is_rate && IsResetAt(last) ? 1U : 0U}, is_rate);
    if (change == nullptr) continue;
    const double seconds = SecondsBetween(samples_.times[last - 1], samples_.times[last]);
    out_[step] = Scale(*change, is_rate ? 1 / seconds : 1);
  }
}

// A turn from floats to histograms, or back, is both a change and a reset.
void HistogramWindows::CountPairs() {
  const auto counts = [this](size_t i) {
    const double before = samples_.values[i - 1];
    const double after = samples_.values[i];
    if (IsHistogram(before) != IsHistogram(after)) return true;
    if (IsHistogram(after)) return use_ == kResets ? IsResetAt(i) : !AreEqual(At(i - 1), At(i));
    return use_ == kResets ? after < before : Differs(before, after);
  };
  std::vector<uint32_t> totals(samples_.size());
  for (size_t i = 1; i < totals.size(); ++i) totals[i] = totals[i - 1] + (counts(i) ? 1 : 0);
  for (size_t step = 0; step < out_.size(); ++step) {
    if (HistogramsIn(step) == 0) continue;
    out_[step] = totals[windows_.ends[step] - 1] - totals[windows_.begins[step]];
  }
}

void TotalsFilter::Apply(engine::NumericSamples& samples) {
  if (!HasHistogram(samples.values)) return;
  totals_.Clear();
  values_.resize(samples.size());
  const Histogram* before = nullptr;
  Histogram totals;
  for (size_t i = 0; i < samples.size(); ++i) {
    values_[i] = samples.values[i];
    if (!IsHistogram(values_[i])) continue;
    const Histogram& whole = HistogramOf(values_[i]);
    if (whole.hint != ResetHint::kGauge) {
      totals.schema = whole.schema;
      totals.figures = {whole.sum(), whole.count(), 0};
      // Whether the first is a reset changes no value, and Prometheus mostly knows that it is none.
      const bool is_reset = before != nullptr && IsReset(*before, whole);
      totals.hint = is_reset ? ResetHint::kReset : ResetHint::kNoReset;
      values_[i] = AsNumber(totals_.Add(totals));
    }
    before = &whole;
  }
  samples.values = values_;
}

}  // namespace varve::query
