#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "engine/base/status.h"
#include "query/syntax/expression.h"

namespace varve::query {

// How many arguments a function of durations takes, if there is one of that name.
std::optional<size_t> DurationFunctionArity(std::string_view name);

// Works out the duration expressions of one query, to whole milliseconds.
struct DurationRules {
  std::string_view query;
  double step_seconds = 0;   // What step() gives.
  double range_seconds = 0;  // What range() gives.

  Result<int64_t> OffsetNs(const Expression& duration) const;
  // Fails unless it is positive.
  Result<int64_t> LengthNs(const Expression& duration) const;

 private:
  Result<double> Seconds(const Expression& duration) const;
};

}  // namespace varve::query
