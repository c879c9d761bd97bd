#pragma once

#include "query/histograms/estimates.h"
#include "query/kernels/rows.h"
#include "query/runtime/context.h"

namespace varve::query {

// Combine, for rows that may hold histograms. Those of a result last until the next. For one
// thread.
class Combiner {
 public:
  // Remarks go to `position`.
  Combiner(const Scope& scope, Operation operation, size_t position)
      : scope_(scope),
        operation_(operation),
        position_(position),
        results_(scope.context.memory()) {}

  void Apply(const double* left, const double* right, std::span<double> out);

 private:
  // Each is for operands of its types, and gives nothing where the operator has no meaning.
  std::optional<double> OfPair(double left, double right);
  std::optional<double> OfHistograms(const Histogram& left, const Histogram& right);
  std::optional<double> OfHistogramAndFloat(const Histogram& left, double right);

  Scope scope_;
  Operation operation_;
  size_t position_;
  Histograms results_;
  Estimator estimator_;
  unsigned faults_ = 0;
};

}  // namespace varve::query
