#include "query/histograms/combiner.h"

#include <fmt/format.h>

#include "query/histograms/faults.h"

namespace varve::query {

using enum BinaryOp;

void Combiner::Apply(const double* left, const double* right, std::span<double> out) {
  const bool has_histograms =
      scope_.context.sees_histograms() &&
      (HasHistogram({left, out.size()}) || HasHistogram({right, out.size()}));
  if (!has_histograms && !IsTrim(operation_.op)) return Combine(operation_, left, right, out);

  results_.Clear();
  bool explained = false;
  for (size_t step = 0; step < out.size(); ++step) {
    const std::optional<double> result = OfPair(left[step], right[step]);
    if (!result && !std::exchange(explained, true)) {
      const auto type_of = [](double value) { return IsHistogram(value) ? "histogram" : "float"; };
      scope_.context.Inform(
          position_,
          fmt::format(
              R"(incompatible sample types encountered for binary operator "{0}": {1} {0} {2})",
              SyntaxOf(operation_.op).spelling, type_of(left[step]), type_of(right[step])));
    }
    out[step] = result.value_or(kAbsent);
  }
  RemarkOn(std::exchange(faults_, 0), scope_, position_);
}

std::optional<double> Combiner::OfPair(double left, double right) {
  if (IsAbsent(left) || IsAbsent(right)) return kAbsent;
  if (IsHistogram(left)) {
    return IsHistogram(right) ? OfHistograms(HistogramOf(left), HistogramOf(right))
                              : OfHistogramAndFloat(HistogramOf(left), right);
  }
  if (IsHistogram(right)) {
    return operation_.op == kMultiply ? OfHistogramAndFloat(HistogramOf(right), left)
                                      : std::nullopt;
  }
  if (IsTrim(operation_.op)) return std::nullopt;
  Combine(operation_, &left, &right, {&left, 1});
  return left;
}

std::optional<double> Combiner::OfHistograms(const Histogram& left, const Histogram& right) {
  const BinaryOp op = operation_.op;
  if (op == kEqual || op == kNotEqual) {
    const bool holds = AreEqual(left, right) == (op == kEqual);
    if (operation_.yield == Operation::kBool) return holds ? 1 : 0;
    return holds ? AsNumber(left) : kAbsent;
  }
  if (op != kAdd && op != kSubtract) return std::nullopt;
  if (!AreAlike(left, right)) {
    faults_ |= kMixedKinds;
    return kAbsent;
  }
  Histogram& result = results_.Add(left);
  if (AddTo(result, right, op == kAdd ? 1 : -1)) faults_ |= kMixedBounds;
  DropEmptyBuckets(result);
  const auto either = [&](ResetHint hint) { return left.hint == hint || right.hint == hint; };
  if (either(ResetHint::kReset) && either(ResetHint::kNoReset)) faults_ |= kMixedResets;
  if (left.hint != right.hint) result.hint = ResetHint::kUnknown;
  if (op == kSubtract || either(ResetHint::kGauge)) result.hint = ResetHint::kGauge;
  return AsNumber(result);
}

std::optional<double> Combiner::OfHistogramAndFloat(const Histogram& left, double right) {
  const BinaryOp op = operation_.op;
  if (op != kMultiply && op != kDivide && !IsTrim(op)) return std::nullopt;
  Histogram& result = results_.Add(left);
  if (IsTrim(op)) {
    estimator_.Trim(right, op == kTrimAbove, result);
    return AsNumber(result);
  }
  // Only the totals are divided by zero.
  if (op == kDivide && right == 0) std::ranges::fill(result.counts(), 0);
  DropEmptyBuckets(result);
  for (double& figure : result.figures) figure = op == kDivide ? figure / right : figure * right;
  if (right < 0) result.hint = ResetHint::kGauge;
  return AsNumber(result);
}

}  // namespace varve::query
