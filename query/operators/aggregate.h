#pragma once

#include <memory>
#include <string_view>

#include "query/runtime/groups.h"
#include "query/runtime/table.h"

namespace varve::query {

// A series for each group, without labels. Requires: `aggregation` takes no parameter.
Result<std::unique_ptr<Table>> FoldGroups(const Scope& scope, const Operator& input,
                                          const Groups& groups, Aggregation aggregation,
                                          size_t position = 0);

// How many series have a value at each step, or kAbsent.
Result<Row> CountPoints(const Scope& scope, const Operator& input);

// Remarks go to `position`. Requires: `aggregation` takes no parameter, and `input` has no
// histograms unless it is a sum, a mean or a count.
Result<OperatorPtr> Aggregate(const Scope& scope, const Operator& input, const LabelFilter& filter,
                              Aggregation aggregation, size_t position = 0);

// topk, or else bottomk. Of equal values, the series that is first in label order wins.
Result<OperatorPtr> SelectRanked(const Scope& scope, const Operator& input,
                                 const LabelFilter& filter, const Row& counts, bool largest);

Result<OperatorPtr> AggregateQuantile(const Scope& scope, const Operator& input,
                                      const LabelFilter& filter, const Row& quantiles);

Result<OperatorPtr> CountValues(const Scope& scope, const Operator& input, LabelFilter filter,
                                std::string_view label_name);

}  // namespace varve::query
