#pragma once

// Binary operators with at least one instant vector. `node` is the binary expression.

#include "query/kernels/rows.h"
#include "query/operators/transform.h"
#include "query/runtime/operator.h"

namespace varve::query {

inline bool IsFilter(BinaryOp op) { return IsComparison(op) || IsTrim(op); }

// Only an operator that filters keeps the metric's name.
inline NamePolicy NamePolicyOf(const Expression& node) {
  return IsFilter(node.op) && !node.returns_bool ? NamePolicy::kKeep : NamePolicy::kDrop;
}

inline Operation OperationOf(const Expression& node) {
  if (node.returns_bool) return {node.op, Operation::kBool};
  const bool scalar_first = node.operand(0).type == ValueType::kScalar;
  return {node.op, scalar_first ? Operation::kRight : Operation::kLeft};
}

// Arithmetic or a comparison between the matching series of two vectors.
Result<OperatorPtr> Join(const Scope& scope, const Expression& node, OperatorPtr left,
                         OperatorPtr right);

// and, or, unless.
Result<OperatorPtr> ApplySetOp(const Scope& scope, const Expression& node, OperatorPtr left,
                               OperatorPtr right);

}  // namespace varve::query
