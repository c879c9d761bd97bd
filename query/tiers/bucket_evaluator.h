#pragma once

#include <span>

#include "query/tiers/bucket_windows.h"

namespace varve::query {

// Applies range functions to samples that have buckets among them, and remarks on what is not
// exact. For one thread.
class BucketEvaluator {
 public:
  // Remarks go to `position`.
  BucketEvaluator(Context& context, size_t position)
      : context_(context),
        position_(position),
        placer_(context.memory()),
        values_(context.memory()) {}

  // `out` has a value for each step from `first_step` on.
  void Evaluate(RangeFunction& function, bool is_selector, engine::NumericSamples samples,
                WindowGrid grid, size_t first_step, std::span<double> out);
  // The samples that the first window shows.
  engine::NumericSamples FirstWindow(const engine::NumericSamples& samples, WindowGrid grid);

 private:
  void Remark(const engine::NumericSamples& samples, const Windows& windows, bool exact);

  Context& context_;
  const size_t position_;
  BucketWindows placer_;
  Array<double> values_;
};

}  // namespace varve::query
