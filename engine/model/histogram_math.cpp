#include "engine/model/histogram_math.h"

#include <algorithm>
#include <iterator>

namespace varve::engine {
namespace {

using compression::kFirstBucketFigure;
using compression::kZeroFigure;

bool HaveSameResolution(const HistogramLayout& a, const HistogramLayout& b) {
  return a.schema == b.schema && a.zero_threshold == b.zero_threshold && a.bounds == b.bounds;
}

bool HaveSameBuckets(const Histogram& a, const Histogram& b) {
  return HaveSameResolution(a, b) && a.keys == b.keys;
}

// The least from `threshold` on that cuts no bucket which holds something.
double ClearThreshold(const Histogram& histogram, double threshold) {
  if (threshold == histogram.zero_threshold) return threshold;
  for (size_t i = 0; i < histogram.keys.size(); ++i) {
    const int32_t index = Histogram::IndexOf(histogram.keys[i]);
    if (histogram.counts()[i] == 0 || histogram.EdgeOf(index - 1) >= threshold) continue;
    threshold = std::max(threshold, histogram.EdgeOf(index));
  }
  return threshold;
}

// It has no keys.
HistogramLayout CommonResolution(const Histogram& a, const Histogram& b) {
  HistogramLayout common{.schema = std::min(a.schema, b.schema),
                         .zero_threshold = std::max(a.zero_threshold, b.zero_threshold)};
  std::ranges::set_intersection(a.bounds, b.bounds, std::back_inserter(common.bounds));
  for (double tried = -1; tried != common.zero_threshold;) {
    tried = common.zero_threshold;
    common.zero_threshold = ClearThreshold(b, ClearThreshold(a, tried));
  }
  return common;
}

void Lower(Histogram& histogram, const HistogramLayout& resolution) {
  if (HaveSameResolution(histogram, resolution)) return;
  const bool widens_zero = resolution.zero_threshold != histogram.zero_threshold;
  const auto new_index = [&](int32_t index) -> int32_t {
    if (!histogram.is_custom()) return ((index - 1) >> (histogram.schema - resolution.schema)) + 1;
    const double bound = index < std::ssize(histogram.bounds) ? histogram.bounds[index] : HUGE_VAL;
    return std::ranges::lower_bound(resolution.bounds, bound) - resolution.bounds.begin();
  };
  std::vector<int32_t>& keys = histogram.keys;
  const std::span<double> counts = histogram.counts();
  size_t kept = 0;
  for (size_t i = 0; i < keys.size(); ++i) {
    const int32_t index = Histogram::IndexOf(keys[i]);
    const int32_t key = Histogram::KeyOf(new_index(index), keys[i] < 0);
    if (widens_zero && histogram.EdgeOf(index - 1) < resolution.zero_threshold) {
      histogram.figures[kZeroFigure] += counts[i];
    } else if (kept != 0 && keys[kept - 1] == key) {
      counts[kept - 1] += counts[i];
    } else {
      keys[kept] = key;
      counts[kept++] = counts[i];
    }
  }
  keys.resize(kept);
  histogram.figures.resize(kFirstBucketFigure + kept);
  histogram.schema = resolution.schema;
  histogram.zero_threshold = resolution.zero_threshold;
  histogram.bounds = resolution.bounds;
}

// Gives it an empty bucket for each of `keys` that it lacks. Requires: they include its own.
void Spread(Histogram& histogram, const std::vector<int32_t>& keys) {
  size_t left = histogram.keys.size();
  if (left == keys.size()) return;
  histogram.figures.resize(kFirstBucketFigure + keys.size());
  const std::span<double> counts = histogram.counts();
  for (size_t i = keys.size(); i-- > 0;) {
    counts[i] = left != 0 && histogram.keys[left - 1] == keys[i] ? counts[--left] : 0;
  }
  histogram.keys = keys;
}

const Histogram& Align(Histogram& histogram, Histogram&& other, Histogram* twin) = delete;

// Gives `histogram` the buckets of both, and returns `other` in the same ones, until the next call.
// A `twin` has the buckets of `histogram`, and keeps up with it.
const Histogram& Align(Histogram& histogram, const Histogram& other, Histogram* twin = nullptr) {
  if (HaveSameBuckets(histogram, other)) return other;
  thread_local Histogram aligned;
  thread_local std::vector<int32_t> keys;
  aligned = other;
  const auto to_all = [&](const auto& change) {
    for (Histogram* each : {&histogram, &aligned, twin}) {
      if (each != nullptr) change(*each);
    }
  };
  if (!HaveSameResolution(histogram, other)) {
    const HistogramLayout common = CommonResolution(histogram, other);
    to_all([&](Histogram& each) { Lower(each, common); });
  }
  keys.clear();
  std::ranges::set_union(histogram.keys, aligned.keys, std::back_inserter(keys));
  to_all([&](Histogram& each) { Spread(each, keys); });
  return aligned;
}

bool HasFallingCount(const Histogram& before, const Histogram& after) {
  size_t fallen = 0;
  for (size_t i = compression::kCountFigure; i < before.figures.size(); ++i) {
    fallen += after.figures[i] < before.figures[i] ? 1 : 0;
  }
  return fallen != 0;
}

}  // namespace

bool AddTo(Histogram& histogram, const Histogram& other, double factor) {
  const bool bounds_differ = histogram.bounds != other.bounds;
  const std::span<const double> terms = Align(histogram, other).figures;
  for (size_t i = 0; i < terms.size(); ++i) histogram.figures[i] += factor * terms[i];
  return bounds_differ;
}

void DropEmptyBuckets(Histogram& histogram) {
  const std::span<double> counts = histogram.counts();
  size_t kept = 0;
  for (size_t i = 0; i < counts.size(); ++i) {
    histogram.keys[kept] = histogram.keys[i];
    counts[kept] = counts[i];
    kept += counts[i] != 0 ? 1 : 0;
  }
  histogram.keys.resize(kept);
  histogram.figures.resize(kFirstBucketFigure + kept);
}

bool IsReset(const Histogram& before, const Histogram& after) {
  if (HaveSameBuckets(before, after)) return HasFallingCount(before, after);
  // A counter's resolution only ever falls.
  if (!AreAlike(before, after) || after.schema > before.schema) return true;
  thread_local Histogram earlier;
  earlier = before;
  const Histogram& later = Align(earlier, after);
  return later.zero_threshold != after.zero_threshold || HasFallingCount(earlier, later);
}

bool AreEqual(const Histogram& a, const Histogram& b) {
  if (!HaveSameResolution(a, b)) return false;
  thread_local Histogram first;
  first = a;
  const Histogram& second = Align(first, b);
  return std::ranges::equal(first.figures, second.figures, [](double x, double y) {
    return x == y || (std::isnan(x) && std::isnan(y));
  });
}

void HistogramSum::Add(const Histogram& term, uint64_t weight) {
  Fold(term, 1);
  terms_ += weight;
  hints_ |= 1 << static_cast<int>(term.hint);
}

void HistogramSum::Add(const HistogramSum& other) {
  if (other.empty()) return;
  Fold(other.total_, other.scale_);
  terms_ += other.terms_;
  Fold(other.error_, other.scale_);
  hints_ |= other.hints_;
  mixes_kinds_ |= other.mixes_kinds_;
  mixes_bounds_ |= other.mixes_bounds_;
}

void HistogramSum::Fold(const Histogram& term, double term_scale) {
  if (empty()) {
    total_ = term;
    std::ranges::fill(total_.figures, 0);
    error_ = total_;
  }
  if (!AreAlike(total_, term)) {
    mixes_kinds_ = true;
    return;
  }
  mixes_bounds_ |= total_.bounds != term.bounds;
  const std::span<const double> figures = Align(total_, term, &error_).figures;

  // Sums that are scaled by this power of two keep their digits, and cannot overflow.
  constexpr double kGuard = 0x1p-64;
  const auto is_huge = [=](double figure) { return std::abs(figure) > 0x1p960 * term_scale; };
  if (scale_ == 1 && std::ranges::count_if(figures, is_huge) != 0) {
    scale_ = kGuard;
    for (double& figure : total_.figures) figure *= kGuard;
    for (double& figure : error_.figures) figure *= kGuard;
  }
  const double factor = scale_ / term_scale;
  for (size_t i = 0; i < figures.size(); ++i) {
    const double figure = figures[i] * factor;
    error_.figures[i] += RoundingError(total_.figures[i], figure);
    total_.figures[i] += figure;
  }
}

Histogram HistogramSum::DividedBy(double divisor) const {
  Histogram result = total_;
  for (size_t i = 0; i < result.figures.size(); ++i) {
    const double error = std::isfinite(error_.figures[i]) ? error_.figures[i] : 0;
    result.figures[i] = (result.figures[i] + error) / divisor / scale_;
  }
  result.hint = HasHint(ResetHint::kGauge)    ? ResetHint::kGauge
                : std::has_single_bit(hints_) ? static_cast<ResetHint>(std::countr_zero(hints_))
                                              : ResetHint::kUnknown;
  DropEmptyBuckets(result);
  return result;
}

bool IsOfOneKind(const Bucket& bucket) {
  const auto fits = [&](double figure) {
    if (!IsHistogram(figure) || !IsHistogram(bucket.first)) {
      return IsHistogram(figure) == IsHistogram(bucket.first);
    }
    return AreAlike(HistogramOf(figure), HistogramOf(bucket.first));
  };
  return fits(bucket.last) && fits(bucket.sum) &&
         (bucket.reset_sum == 0 || fits(bucket.reset_sum)) && !IsHistogram(bucket.min) &&
         !IsHistogram(bucket.max);
}

void HistogramBucketBuilder::Add(const Bucket& later) {
  if (empty()) {
    bucket_ = later;
  } else if (IsReset(HistogramOf(bucket_.last), HistogramOf(later.first))) {
    resets_.Add(HistogramOf(bucket_.last));
  }
  if (IsHistogram(later.reset_sum)) resets_.Add(HistogramOf(later.reset_sum));
  sum_.Add(HistogramOf(later.sum), later.count);
  bucket_.last_time = later.last_time;
  bucket_.last = later.last;
}

Bucket HistogramBucketBuilder::Finish(int64_t width_ns) const {
  Bucket bucket = bucket_;
  bucket.width_ns = width_ns;
  bucket.count = sum_.terms();
  bucket.min = bucket.max = NAN;
  bucket.first = store_.Keep(bucket.first);
  bucket.last = store_.Keep(bucket.last);
  bucket.sum = AsNumber(store_.Add(sum_.DividedBy(1)));
  bucket.reset_sum = resets_.empty() ? 0 : AsNumber(store_.Add(resets_.DividedBy(1)));
  return bucket;
}

}  // namespace varve::engine
