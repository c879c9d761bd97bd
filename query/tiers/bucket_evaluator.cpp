#include "query/tiers/bucket_evaluator.h"

#include <algorithm>

#include "query/kernels/rows.h"

namespace varve::query {

void BucketEvaluator::Evaluate(RangeFunction& function, bool is_selector,
                               engine::NumericSamples samples, WindowGrid grid, size_t first_step,
                               std::span<double> out) {
  const Windows windows = is_selector ? placer_.PlaceInstants(samples, grid, first_step, out.size())
                                      : placer_.PlaceRanges(samples, grid, first_step, out.size());
  const BucketUse use = function.bucket_use();
  Remark(samples, windows, use.exact);
  if (use.member != nullptr) {
    values_.resize(samples.size());
    std::ranges::copy(samples.values, values_.begin());
    for (size_t i = 0; i < samples.buckets.size(); ++i) {
      if (IsHistogram(samples.buckets[i].first)) continue;
      double* shown = &values_[windows.buckets->first_samples[i]];
      shown[BucketLayout::SamplesShown(samples.buckets[i]) - 1] = use.neutral;
      shown[0] = samples.buckets[i].*use.member;
    }
    samples.values = values_;
  }
  function.Prepare(windows, samples.times);
  function.Evaluate(windows, samples, out);
  for (size_t i = 0; use.grows_with_window && placer_.off_edges() && i < out.size(); ++i) {
    if (!IsAbsent(out[i])) out[i] = function.Scaled(out[i], placer_.ScaleOf(i));
  }
}

engine::NumericSamples BucketEvaluator::FirstWindow(const engine::NumericSamples& samples,
                                                    WindowGrid grid) {
  const Windows windows = placer_.PlaceRanges(samples, grid, 0, 1);
  Remark(samples, windows, false);
  const size_t count = windows.ends[0] - windows.begins[0];
  return {samples.times.subspan(windows.begins[0], count),
          samples.values.subspan(windows.begins[0], count)};
}

void BucketEvaluator::Remark(const engine::NumericSamples& samples, const Windows& windows,
                             bool exact) {
  if (!exact && placer_.HoldsTier(windows)) {
    context_.Inform(position_,
                    "the result is approximate: some of the data was downsampled, and only the "
                    "first and last sample of each bucket are seen");
  } else if (placer_.off_edges()) {
    context_.Inform(position_,
                    "the result is approximate: some of the data was downsampled, and the times "
                    "asked for lie off the edges of its buckets");
  }
  if (samples.left_out > 0) {
    context_.Inform(position_,
                    "late samples are left out: they fall inside buckets that were already "
                    "downsampled, where they cannot be told from repeats; export has them");
  }
}

}  // namespace varve::query
