#include "query/syntax/type_check.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "query/functions/function.h"
#include "query/syntax/literals.h"

namespace varve::query {
namespace {

using enum ValueType;

bool IsArithmetic(ValueType type) { return type == kScalar || type == kVector; }

Status CheckArguments(std::string_view query, const Expression& call, std::string_view name,
                      const Signature& signature) {
  const size_t count = call.operands.size();
  const size_t listed = signature.parameters().size();
  const size_t least = signature.last == Signature::kRequired ? listed : listed - 1;
  const bool too_few = count < least;
  if (too_few || (count > listed && signature.last != Signature::kRepeated)) {
    const std::string_view bound = least == listed ? "" : too_few ? "at least " : "at most ";
    return ParseError(query, call.position,
                      fmt::format("expected {}{} argument(s) in call to \"{}\", got {}", bound,
                                  too_few ? least : listed, name, count));
  }
  for (size_t i = 0; i < count; ++i) {
    const ValueType wanted = signature.parameters()[std::min(i, listed - 1)];
    const Expression& argument = call.operand(i);
    if (argument.type == wanted) continue;
    return ParseError(query, argument.position,
                      fmt::format("expected type {} in call to \"{}\", got {}", NameOf(wanted),
                                  name, NameOf(argument.type)));
  }
  return {};
}

Signature SignatureOf(Aggregation aggregation) {
  if (aggregation == Aggregation::kCountValues) return {kString, kVector};
  if (aggregation >= Aggregation::kTopK) return {kScalar, kVector};
  return {kVector};
}

// What is wrong with a binary expression, or nothing.
std::string FaultOf(const Expression& node) {
  const ValueType left = node.operand(0).type;
  const ValueType right = node.operand(1).type;
  if (!IsArithmetic(left) || !IsArithmetic(right)) {
    return "binary expression must contain only scalar and instant vector types";
  }
  if (node.returns_bool && !IsComparison(node.op)) {
    return "bool modifier can only be used on comparison operators";
  }
  if (IsComparison(node.op) && !node.returns_bool && left == kScalar && right == kScalar) {
    return "comparisons between scalars must use BOOL modifier";
  }
  const bool has_scalar = left == kScalar || right == kScalar;
  if (has_scalar && !node.filter.names.empty()) {
    return "vector matching only allowed between instant vectors";
  }
  const std::string_view spelling = SyntaxOf(node.op).spelling;
  if (IsTrim(node.op) && left == kScalar && right == kScalar) {
    return fmt::format("operator \"{}\" not allowed between scalars", spelling);
  }
  if (IsSetOp(node.op) && has_scalar) {
    return fmt::format("set operator \"{}\" not allowed in binary scalar expression", spelling);
  }
  if (IsSetOp(node.op) && node.cardinality != Cardinality::kOneToOne) {
    return fmt::format("no grouping allowed for \"{}\" operation", spelling);
  }
  if (!node.filter.only || node.included_labels.empty()) return {};
  const std::set<std::string_view> matched(node.filter.names.begin(), node.filter.names.end());
  for (const std::string& name : node.included_labels) {
    if (!matched.contains(name)) continue;
    return fmt::format("label {} must not occur in ON and GROUP clause at once", Excerpt(name));
  }
  return {};
}

}  // namespace

Status CheckTypes(std::string_view query, Expression& node) {
  std::string fault;
  switch (node.kind) {
    case Expression::kNumber:
      break;
    case Expression::kString:
      node.type = kString;
      break;
    case Expression::kSelector:
      node.type = node.range ? kMatrix : kVector;
      break;
    case Expression::kSubquery:
      node.type = kMatrix;
      if (node.operand(0).type == kVector) break;
      fault = fmt::format("subquery is only allowed on instant vector, got {}",
                          NameOf(node.operand(0).type));
      break;
    case Expression::kCall:
      if (node.function == nullptr) break;
      node.type = node.function->signature.result;
      return CheckArguments(query, node, node.text, node.function->signature);
    case Expression::kAggregate:
      node.type = kVector;
      return CheckArguments(query, node, kAggregationNames[static_cast<size_t>(node.aggregation)],
                            SignatureOf(node.aggregation));
    case Expression::kUnary:
      node.type = node.operand(0).type;
      if (IsArithmetic(node.type)) break;
      fault = fmt::format("a sign is only allowed on a scalar or an instant vector, got {}",
                          NameOf(node.type));
      break;
    case Expression::kBinary:
      node.type = node.operand(0).type == kScalar ? node.operand(1).type : kVector;
      fault = FaultOf(node);
      break;
    case Expression::kParentheses:
      node.type = node.operand(0).type;
      break;
  }
  return fault.empty() ? Status() : ParseError(query, node.position, fault);
}

}  // namespace varve::query
