#pragma once

#include "engine/aggregate.h"
#include "query/continuous/canonical.h"
#include "query/runtime/operator.h"

namespace varve::query {

// Lets the parts of one query read the stored steps of aggregates that have their expression.
class Reuse {
 public:
  // Both arguments must outlive it.
  Reuse(const engine::StoredSteps& steps, const Expression& root, const Request& request);

  // Gives what planning the node would. Null if no aggregate has any of the scope's steps.
  Result<OperatorPtr> Plan(const Expression& node, const Scope& scope) const;

 private:
  const engine::StoredSteps& steps_;
  const Canonical canonical_;
};

}  // namespace varve::query
