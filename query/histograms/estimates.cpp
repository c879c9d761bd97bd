#include "query/histograms/estimates.h"

#include <fmt/format.h>

#include <cmath>

#include "engine/model/histogram_math.h"
#include "query/syntax/literals.h"

namespace varve::query {
namespace {

using Bin = Histogram::Bin;

bool IsLinear(const Bin& bin, bool custom) { return custom || bin.key == 0; }

// A first custom bucket starts at 0, unless it ends there or below.
Bin Grounded(Bin bin) {
  if (bin.lower == -HUGE_VAL && bin.upper > 0) bin.lower = 0;
  return bin;
}

// The share of a bin that lies below a value inside it, and the reverse.
double ShareBelow(double value, const Bin& bin, bool linear) {
  if (linear) return (value - bin.lower) / (bin.upper - bin.lower);
  const double from = std::log2(std::abs(bin.lower));
  return (std::log2(std::abs(value)) - from) / (std::log2(std::abs(bin.upper)) - from);
}
double ValueAt(double share, const Bin& bin, bool linear) {
  if (linear) return bin.lower + (bin.upper - bin.lower) * share;
  const double from = std::log2(std::abs(bin.lower));
  return std::copysign(std::exp2(from + (std::log2(std::abs(bin.upper)) - from) * share), bin.key);
}

// What stands for the observations of a bin in a sum.
double MiddleOf(const Bin& bin, bool linear) {
  if (std::isinf(bin.lower)) return std::isinf(bin.upper) ? 0 : std::min(bin.upper, bin.upper / 2);
  if (std::isinf(bin.upper)) return bin.lower;
  return linear ? (bin.lower + bin.upper) / 2
                : std::copysign(std::sqrt(bin.lower * bin.upper), bin.key);
}

// What is left of a bin that `limit` lies inside. Nothing is known of an endless one, but that its
// observations may all lie at that end.
Bin Cut(Bin bin, double limit, bool above, bool linear) {
  if (limit >= 0 && std::isfinite(bin.upper)) bin = Grounded(bin);
  if (std::isfinite(bin.lower) && std::isfinite(bin.upper)) {
    const double share = ShareBelow(limit, bin, linear);
    bin.count *= above ? share : 1 - share;
  } else if (above ? bin.upper > 0 || std::isfinite(bin.lower) : std::isinf(bin.lower)) {
    bin.count = 0;
  }
  (above ? bin.upper : bin.lower) = limit;
  return bin;
}

}  // namespace

void Estimator::Load(const Histogram& histogram) {
  histogram.ListBins(bins_);
  if (bins_.size() > 1 && bins_.front().key == 0) bins_.front().lower = 0;
  if (bins_.size() > 1 && bins_.back().key == 0) bins_.back().upper = 0;
  binned_count_ = 0;
  for (const Bin& bin : bins_) binned_count_ += bin.count;
  met_nan_ = std::isnan(histogram.sum()) && binned_count_ < histogram.count();
}

double Estimator::Quantile(double q, const Histogram& histogram) {
  Load(histogram);
  const double total = histogram.count();
  if (total == 0 || bins_.empty()) return NAN;
  // Counting from the nearer end rounds less. NaNs rank above all buckets.
  const bool rising = q < 0.5 || std::isnan(histogram.sum());
  if (!rising) std::ranges::reverse(bins_);
  const double rank = (rising ? q : 1 - q) * total;
  double reached = bins_[0].count;
  size_t index = 0;
  while (!(reached >= rank) && index + 1 < bins_.size()) reached += bins_[++index].count;

  const Bin bin = Grounded(bins_[index]);
  if (histogram.is_custom() && std::isinf(bin.lower)) return bin.upper;
  if (histogram.is_custom() && std::isinf(bin.upper)) return bin.lower;
  reached = std::min(reached, total);
  if (reached < rank) return std::isnan(histogram.sum()) ? NAN : bin.upper;
  const double within = rising ? rank - (reached - bin.count) : reached - rank;
  return ValueAt(within / bin.count, bin, IsLinear(bin, histogram.is_custom()));
}

double Estimator::RankOf(double value, bool custom) const {
  double rank = 0;
  for (const Bin& listed : bins_) {
    const Bin bin = Grounded(listed);
    if (value <= bin.lower) return rank;
    if (value < bin.upper && std::isfinite(bin.lower)) {
      return rank + bin.count * ShareBelow(value, bin, IsLinear(bin, custom));
    }
    rank += bin.count;
    if (value < bin.upper) return rank;
  }
  return HUGE_VAL;
}

double Estimator::Fraction(double lower, double upper, const Histogram& histogram) {
  Load(histogram);
  if (histogram.count() == 0 || std::isnan(lower) || std::isnan(upper)) return NAN;
  if (lower >= upper) return 0;
  const double ranked = std::isnan(histogram.sum()) ? binned_count_ : histogram.count();
  const auto rank_of = [&](double value) {
    return std::min(RankOf(value, histogram.is_custom()), ranked);
  };
  return (rank_of(upper) - rank_of(lower)) / histogram.count();
}

double Estimator::Variance(const Histogram& histogram) {
  histogram.ListBins(bins_);
  const double mean = histogram.sum() / histogram.count();
  double squares = 0;
  for (const Bin& bin : bins_) {
    const double middle =
        IsLinear(bin, histogram.is_custom()) ? (bin.lower + bin.upper) / 2 : MiddleOf(bin, false);
    squares += bin.count * (middle - mean) * (middle - mean);
  }
  return squares / histogram.count();
}

void Estimator::Trim(double limit, bool above, Histogram& histogram) {
  Load(histogram);
  double count = 0;
  double sum = 0;
  bool changed = false;
  for (const Bin& whole : bins_) {
    const bool linear = IsLinear(whole, histogram.is_custom());
    Bin left = whole;
    if (!(above ? whole.upper <= limit : whole.lower >= limit)) {
      left = Cut(whole, limit, above, linear);
      if (!(whole.lower < limit && limit < whole.upper)) left.count = 0;
    }
    changed |= left.count != whole.count;
    count += left.count;
    if (left.count != 0) sum += left.count * MiddleOf(left, linear);
    const auto place = std::ranges::lower_bound(histogram.keys, whole.key);
    (whole.key == 0 ? histogram.figures[compression::kZeroFigure]
                    : histogram.counts()[place - histogram.keys.begin()]) = left.count;
  }
  if (!changed) return;
  histogram.figures[compression::kCountFigure] = count;
  histogram.figures[compression::kSumFigure] = sum;
  DropEmptyBuckets(histogram);
}

std::string Spell(const Histogram& histogram) {
  std::string text =
      fmt::format("{{count:{}, sum:{}", SpellValue(histogram.count()), SpellValue(histogram.sum()));
  std::vector<Bin> bins;
  histogram.ListBins(bins);
  for (const Bin& bin : bins) {
    text += fmt::format(", {}{},{}{}:{}", bin.has_lower() ? '[' : '(', SpellValue(bin.lower),
                        SpellValue(bin.upper), bin.has_upper() ? ']' : ')', SpellValue(bin.count));
  }
  return text + '}';
}

}  // namespace varve::query
