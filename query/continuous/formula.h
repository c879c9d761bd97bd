#pragma once

#include <memory>
#include <span>
#include <string_view>

#include "engine/aggregate.h"
#include "query/aggregates.h"
#include "query/continuous/canonical.h"
#include "query/runtime/context.h"

namespace varve::query {

// Evaluates `root`, the tree of the rule's query, and gives its series the rule's labels.
std::shared_ptr<const engine::Formula> MakeFormula(
    const AggregateRule& rule, ExpressionPtr root,
    std::shared_ptr<const std::vector<LookbackRule>> lookback_rules);

// The rest undoes that, for a query that reads stored steps in place of the expression.

// The labels that the expression gave a series that is stored with `tags`.
LabelSet OriginalLabels(const engine::Aggregate& aggregate, engine::Tags tags, LabelStore& store);

// Makes the remark that a note stands for, on `node` of the query that `canonical` spells.
void RepeatNote(std::string_view note, const Canonical& canonical, const Expression& node,
                Context& context);

}  // namespace varve::query
