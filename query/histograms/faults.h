#pragma once

#include <cstdint>

#include "engine/model/histogram_math.h"
#include "query/runtime/context.h"

namespace varve::query {

// What a query is told of histograms that do not go together. They are gathered as bits, so that a
// series costs one remark and not one for each step.
enum HistogramFault : uint8_t {
  kMixedWithFloats = 1,
  kMixedKinds = 2,
  kMixedBounds = 4,
  kMixedResets = 8,
  kNotCounter = 16,
  kNotGauge = 32,
  kIgnoredAmongFloats = 64,
};

// `name` is that of the series, if they concern one that has a name.
void RemarkOn(unsigned faults, const Scope& scope, size_t position,
              const engine::Label* name = nullptr);

// The sum or the mean, which is kept in `store`, or kAbsent if there is none. Adds to `faults`.
double ResultOf(const engine::HistogramSum& sum, bool mean, Histograms& store, unsigned& faults);

}  // namespace varve::query
