#pragma once

#include <memory>
#include <vector>

#include "engine/model/histogram_math.h"
#include "query/operators/partials.h"

namespace varve::query {

// The histograms' side of `sum` or `avg`: for each slot of some Partials, a sum at each step.
class GroupSums {
 public:
  GroupSums(const Scope& scope, const Operator& input, bool mean, size_t position)
      : scope_(scope), mean_(mean), position_(position), slots_(input.size()) {}

  // Moves the histograms out of `row`. Threads may do so at once for different slots.
  void Take(const Partials::Slot& slot, std::span<double> row);
  // Puts a group's results among those of its floats. Where it has both, it has neither.
  void Finish(const Partials& partials, size_t group, std::span<double> results, Histograms& store);

 private:
  struct Sums {
    std::vector<engine::HistogramSum> by_step;
    Charge charge;
  };

  const Scope scope_;
  const bool mean_;
  const size_t position_;
  std::vector<std::unique_ptr<Sums>> slots_;  // By their first series.
};

}  // namespace varve::query
