#pragma once

// Turns checked expressions into operators. What needs all series at once, such as an aggregation,
// is computed here and now; the rest waits until it is read. The expression must outlive its plan.

#include <string_view>

#include "query/runtime/operator.h"
#include "query/syntax/duration.h"
#include "query/syntax/expression.h"
#include "query/windows/window_operator.h"

namespace varve::query {

// Requires: `node` is an instant vector or a scalar.
Result<OperatorPtr> Plan(const Expression& node, const Scope& scope);

// The same, though an aggregate may have the node's own result.
Result<OperatorPtr> PlanAfresh(const Expression& node, const Scope& scope);
Result<Row> PlanScalar(const Expression& node, const Scope& scope);
// The same, with a warning if a value is no quantile.
Result<Row> PlanQuantiles(const Expression& node, const Scope& scope);

// Requires: `node` is a range vector.
Result<RangeVector> PlanRange(const Expression& node, const Scope& scope);

// Applies a function to the lookback window of a selector.
Result<OperatorPtr> PlanInstantSelector(const Expression& selector, const Scope& scope,
                                        WindowOptions options);

DurationRules DurationRulesOf(const Request& request);
int64_t LongestLookbackNs(const Request& request);

// The value of a string that has to be a valid name for a label.
Result<std::string_view> LabelNameOf(const Expression& node);

}  // namespace varve::query
