#pragma once

// Turns PromQL rules into continuous aggregates, for the engine to keep.

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "engine/aggregate.h"
#include "query/query.h"

namespace varve::query {

struct AggregateRule {
  std::string name;
  std::string query;
  int64_t every_ns = 0;  // Whole milliseconds, above 0.
  int64_t keep_ns = engine::kForever;
  // Replace those of the result. An empty value removes the label. None is __name__.
  std::map<std::string, std::string, std::less<>> labels;
  size_t max_series = SIZE_MAX;  // A step with more fails.
  std::string place;             // Where it was written, as in "varve.toml:12".
};

// One aggregate for each rule, in their order. Fails with kInvalid, and a message that starts with
// the rule's place, if a query is malformed, gives neither an instant vector nor a scalar, depends
// on the range that is asked for, or reads its own result.
Result<std::vector<engine::Aggregate>> CompileAggregates(
    std::span<const AggregateRule> rules, std::span<const LookbackRule> lookback_rules);

}  // namespace varve::query
