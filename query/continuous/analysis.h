#pragma once

// What can be told of an expression without evaluating it.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/aggregate.h"
#include "query/syntax/expression.h"

namespace varve::query {

struct Inputs {
  std::vector<engine::Aggregate::Input> list;
  bool use_lookback = false;
};

// The selectors of `root`, which was parsed from `query`, and the times that each reads. Fails with
// kInvalid if its value at a time depends on the range that is asked for.
Result<Inputs> InputsOf(const Expression& root, std::string_view query, int64_t lookback_ns);

// False if it may have a value where no selector finds a sample, apart from those with @.
bool NeedsInput(const Expression& node);

// The only labels that its series can have beside their name, if that is plain.
std::optional<std::vector<std::string>> PossibleLabels(const Expression& node);

// Whether it gives the series of an instant query in an order that means something.
bool Ranks(const Expression& node);

}  // namespace varve::query
