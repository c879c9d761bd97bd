#pragma once

#include "tests/retention/rig.h"

namespace varve::engine::test {

using Rules = std::vector<query::AggregateRule>;

// With no background threads, so that a test says when steps are stored.
struct ManualRig : Rig {
  explicit ManualRig(const Rules& rules, std::vector<Policy> policies = {})
      : Rig(std::move(policies), {.background_work = false}) {
    SetRules(rules);
  }

  void Write(const std::string& key, double value, Timestamp time) {
    database.Write({{key, {{"value", Float(value)}}, time}});
  }
  // At one time, by the series' tags.
  std::map<std::string, double> At(const std::string& expression, Timestamp time) {
    std::map<std::string, double> values;
    for (const auto& [tags, line] : Plot(*database, expression, {time, time, 0}).lines) {
      values[tags] = line.at(0).second;
    }
    return values;
  }
  AggregateStatus StatusOf(size_t index) { return Must(database->InspectAggregates(true))[index]; }
};

using Values = std::map<std::string, double>;

inline Steps Unaided(Steps steps) {
  steps.use_aggregates = false;
  return steps;
}

}  // namespace varve::engine::test
