#pragma once

#include <deque>
#include <span>
#include <vector>

#include "engine/aggregate/shelf.h"
#include "engine/base/arena.h"
#include "engine/model/histogram.h"

namespace varve::engine {

// The steps that one selection needs and finds no stored value for, evaluated on the spot.
class SpotSteps {
 public:
  struct Run {
    Series series;
    size_t aggregate;
    std::vector<Timestamp> times;
    std::vector<double> values;
  };

  // `snapshot` is that of the shelf. All must outlive each call, but not the runs.
  SpotSteps(const Shelf& shelf, const Snapshot& snapshot, std::span<const Selector> selectors,
            const SelectOptions& options);

  // Adds the runs of one aggregate, and what it read to the account. A failure adds no run.
  Status Evaluate(size_t index, ReadAccount& account);

  // Those of one aggregate are adjacent. Each has a step, and a series may have several runs.
  struct Runs {
    std::deque<Run> list;
    Arena labels;
    HistogramStore histograms;
    size_t memory_bytes = 0;
  };
  Runs Take() { return std::move(runs_); }

 private:
  class Collector;

  const Shelf& shelf_;
  const Snapshot& snapshot_;
  const std::span<const Selector> selectors_;
  const SelectOptions& options_;
  Budget budget_;  // What the runs take is subtracted.
  Runs runs_;
};

// The steps of a record that a selection can see. Those that `instants` pass over are left out.
StepGrid StepsSeen(const AggregateRecord& record, const SelectOptions& options);

}  // namespace varve::engine
