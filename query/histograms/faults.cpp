#include "query/histograms/faults.h"

#include "query/syntax/literals.h"

namespace varve::query {

void RemarkOn(unsigned faults, const Scope& scope, size_t position, const engine::Label* name) {
  struct Remark {
    HistogramFault fault;
    bool is_warning;
    std::string_view text;
  };
  static constexpr Remark kRemarks[] = {
      {kMixedWithFloats, true, "encountered a mix of histograms and floats"},
      {kMixedKinds, true,
       "vector contains a mix of histograms with exponential and custom buckets schemas"},
      {kMixedResets, true, "conflicting counter resets during histogram aggregation"},
      {kNotCounter, true, "this native histogram metric is not a counter"},
      {kNotGauge, true, "this native histogram metric is not a gauge"},
      {kMixedBounds, false, "mismatched custom buckets were reconciled"},
      {kIgnoredAmongFloats, false,
       "ignored histograms in a range containing both floats and histograms"}};
  // Hints of resets are trusted only where they were worked out, and bounds matter only elsewhere.
  faults &= scope.totals_only ? ~kMixedBounds : ~kMixedResets;
  for (const auto& [fault, is_warning, text] : kRemarks) {
    if ((faults & fault) == 0) continue;
    const std::string whole =
        std::string(text) + (name == nullptr ? "" : " for metric name " + Excerpt(name->value));
    is_warning ? scope.context.Warn(position, whole) : scope.context.Inform(position, whole);
  }
}

double ResultOf(const engine::HistogramSum& sum, bool mean, Histograms& store, unsigned& faults) {
  if (sum.mixes_kinds()) {
    faults |= kMixedKinds;
    return kAbsent;
  }
  faults |= (sum.mixes_bounds() ? kMixedBounds : 0) | (sum.mixes_resets() ? kMixedResets : 0);
  return AsNumber(store.Add(sum.DividedBy(mean ? static_cast<double>(sum.terms()) : 1)));
}

}  // namespace varve::query
