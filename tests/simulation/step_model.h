#pragma once

// What the aggregates of a simulated life must read as: their expressions while the inputs are raw,
// and after that whatever they last did.

#include <map>
#include <string>
#include <vector>

#include "tests/retention/rig.h"

namespace varve::engine::test {

class StepModel {
 public:
  // Over the series of Workload. Each name has a colon, and no written series has.
  static std::vector<Aggregate> Aggregates();

  // To be told of each delete, and of each write that failed. A restart may bring a failed call's
  // effect at any later time.
  void NoteChange(TimeRange times, bool acknowledged);

  // Fails with the first difference.
  Status Check(const Snapshot& snapshot, Timestamp now);

 private:
  Status CheckSettled(const Graph& graph, Timestamp now);

  std::map<std::pair<Timestamp, std::string>, double> settled_;  // By step and tags.
  TimeRanges in_doubt_;
};

}  // namespace varve::engine::test
