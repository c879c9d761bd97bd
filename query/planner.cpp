#include "query/planner.h"

#include <cmath>

#include "engine/base/error.h"
#include "query/continuous/reuse.h"
#include "query/functions/function.h"
#include "query/histograms/combiner.h"
#include "query/kernels/arithmetic.h"
#include "query/operators/aggregate.h"
#include "query/operators/binary.h"
#include "query/syntax/duration.h"
#include "query/syntax/literals.h"

namespace varve::query {
namespace {

Timestamp EndOf(const Request& request) {
  return request.step_ns == 0 ? request.start : request.end;
}

// Where the windows of a selector or a subquery lie.
Result<WindowGrid> PlaceWindows(const Expression& node, const Scope& scope) {
  const Request& request = scope.context.request();
  const DurationRules rules = DurationRulesOf(request);
  WindowGrid windows{scope.grid.start, 0, LongestLookbackNs(request)};
  switch (node.anchor.kind) {
    case Anchor::kNone:
      windows.stride_ns = scope.grid.step_ns;
      break;
    case Anchor::kTime:
      windows.first_end = node.anchor.time();
      break;
    case Anchor::kStart:
      windows.first_end = request.start;
      break;
    case Anchor::kEnd:
      windows.first_end = EndOf(request);
      break;
  }
  if (node.offset) {
    VARVE_ASSIGN(const int64_t offset, rules.OffsetNs(*node.offset));
    windows.first_end -= offset;
  }
  if (node.range) {
    VARVE_ASSIGN(windows.length_ns, rules.LengthNs(*node.range));
  }
  return windows;
}

SourcePtr NoSamples(const Scope& scope) {
  const Scope single{scope.context, {}};
  return SampleSubquery(single, std::make_unique<Table>(single));
}

WideTime FloorDivide(WideTime value, int64_t divisor) {
  return value / divisor - (value % divisor < 0 ? 1 : 0);
}

// A subquery is evaluated at the multiples of its step that lie in `range`.
Result<SourcePtr> PlanSubquery(const Expression& node, const Scope& scope, TimeRange range) {
  Context& context = scope.context;
  int64_t step = kDefaultSubqueryStepNs;
  if (node.step) {
    VARVE_ASSIGN(step, DurationRulesOf(context.request()).LengthNs(*node.step));
  }
  const WideTime first = FloorDivide(WideTime{range.first} - 1, step) + 1;
  const WideTime steps = FloorDivide(range.last, step) - first + 1;
  if (steps <= 0) return NoSamples(scope);
  // Any plan holds a few rows, and windows index their samples with 32 bits.
  if (steps > UINT32_MAX) return context.OutOfMemory();
  VARVE_TRY(context.CheckRoom(steps, 8 * sizeof(double)));
  const Scope inner{context, {Saturate(first * step), step, static_cast<size_t>(steps)}};
  VARVE_ASSIGN(OperatorPtr points, Plan(node.operand(0), inner));
  return SampleSubquery(inner, std::move(points));
}

Result<OperatorPtr> PlanAggregate(const Expression& node, const Scope& scope) {
  VARVE_ASSIGN(OperatorPtr input, Plan(*node.operands.back(), scope));
  if (node.aggregation >= Aggregation::kMin && node.aggregation != Aggregation::kCountValues) {
    const std::string_view name = kAggregationNames[static_cast<size_t>(node.aggregation)];
    VARVE_ASSIGN(input, OnlyFloats(scope, std::move(input), name, node.operands.back()->position));
  }
  switch (node.aggregation) {
    case Aggregation::kTopK:
    case Aggregation::kBottomK: {
      VARVE_ASSIGN(const Row counts, PlanScalar(node.operand(0), scope));
      const bool largest = node.aggregation == Aggregation::kTopK;
      return SelectRanked(scope, *input, node.filter, counts, largest);
    }
    case Aggregation::kQuantile: {
      VARVE_ASSIGN(const Row quantiles, PlanQuantiles(node.operand(0), scope));
      return AggregateQuantile(scope, *input, node.filter, quantiles);
    }
    case Aggregation::kCountValues: {
      VARVE_ASSIGN(const std::string_view name, LabelNameOf(node.operand(0)));
      return CountValues(scope, *input, node.filter, name);
    }
    default:
      return Aggregate(scope, *input, node.filter, node.aggregation,
                       node.operands.back()->position);
  }
}

Result<OperatorPtr> WithScalar(const Scope& scope, const Expression& node, OperatorPtr input,
                               Operation operation, Row scalar, bool scalar_first) {
  const auto new_edit = [=, position = node.position,
                         fixed = Share(std::move(scalar))]() -> RowEdit {
    return [=, combiner = std::make_shared<Combiner>(scope, operation, position)](
               size_t, std::span<double> row) {
      combiner->Apply(scalar_first ? fixed->data() : row.data(),
                      scalar_first ? row.data() : fixed->data(), row);
    };
  };
  return TransformWith(scope, std::move(input), NamePolicyOf(node), new_edit);
}

Result<OperatorPtr> PlanUnary(const Expression& node, const Scope& scope) {
  VARVE_ASSIGN(OperatorPtr input, Plan(node.operand(0), scope));
  if (node.op == BinaryOp::kAdd) return input;
  return WithScalar(scope, node, std::move(input), {BinaryOp::kMultiply}, scope.NewRow(-1), false);
}

Result<OperatorPtr> PlanBinary(const Expression& node, const Scope& scope) {
  const bool scalar_first = node.operand(0).type == ValueType::kScalar;
  if (scalar_first || node.operand(1).type == ValueType::kScalar) {
    VARVE_ASSIGN(OperatorPtr input, Plan(node.operand(scalar_first ? 1 : 0), scope));
    VARVE_ASSIGN(Row scalar, PlanScalar(node.operand(scalar_first ? 0 : 1), scope));
    return WithScalar(scope, node, std::move(input), OperationOf(node), std::move(scalar),
                      scalar_first);
  }
  VARVE_ASSIGN(OperatorPtr left, Plan(node.operand(0), scope));
  VARVE_ASSIGN(OperatorPtr right, Plan(node.operand(1), scope));
  return (IsSetOp(node.op) ? ApplySetOp : Join)(scope, node, std::move(left), std::move(right));
}

// Whether the counts and sums of its histograms follow from those of its operands'.
bool NeedsOnlyTotals(const Expression& node) {
  switch (node.kind) {
    case Expression::kCall:
      return node.function->of_window != nullptr;
    case Expression::kAggregate:
      return node.aggregation == Aggregation::kSum || node.aggregation == Aggregation::kAvg;
    case Expression::kBinary:
      return !IsFilter(node.op);
    default:
      return true;
  }
}

}  // namespace

DurationRules DurationRulesOf(const Request& request) {
  return {request.expression, SecondsBetween(0, request.step_ns),
          SecondsBetween(request.start, EndOf(request))};
}

int64_t LongestLookbackNs(const Request& request) {
  int64_t longest_ns = request.lookback_ns;
  for (const LookbackRule& rule : request.lookback_rules) {
    longest_ns = std::max(longest_ns, rule.lookback_ns);
  }
  return longest_ns;
}

Result<OperatorPtr> Plan(const Expression& node, const Scope& scope) {
  if (const Reuse* reuse = scope.context.reuse()) {
    VARVE_ASSIGN(OperatorPtr stored, reuse->Plan(node, scope));
    if (stored) return stored;
  }
  return PlanAfresh(node, scope);
}

Result<OperatorPtr> PlanAfresh(const Expression& node, const Scope& scope) {
  if (scope.totals_only && !NeedsOnlyTotals(node)) {
    return PlanAfresh(node, {scope.context, scope.grid});
  }
  VARVE_TRY(scope.context.Tick(scope.grid.steps));
  switch (node.kind) {
    case Expression::kNumber:
      return Table::Of(scope, scope.NewRow(node.number));
    case Expression::kSelector:
      return PlanInstantSelector(node, scope, {.function = NewLast, .keeps_name = true});
    case Expression::kCall:
      return node.function->plan(node, scope);
    case Expression::kAggregate:
      return PlanAggregate(node, scope);
    case Expression::kUnary:
      return PlanUnary(node, scope);
    case Expression::kBinary:
      return PlanBinary(node, scope);
    default:
      assert(node.kind == Expression::kParentheses);
      return Plan(node.operand(0), scope);
  }
}

Result<Row> PlanScalar(const Expression& node, const Scope& scope) {
  VARVE_TRY(scope.context.Tick(scope.grid.steps));
  if (node.kind == Expression::kNumber) return scope.NewRow(node.number);
  VARVE_ASSIGN(const OperatorPtr scalar, Plan(node, scope));
  Row row = scope.NewRow();
  VARVE_TRY(scalar->NewCursor()->Read(0, row));
  return row;
}

Result<Row> PlanQuantiles(const Expression& node, const Scope& scope) {
  VARVE_ASSIGN(Row quantiles, PlanScalar(node, scope));
  for (const double q : quantiles) {
    if (!QuantileOutOfRange(q)) continue;
    scope.context.Warn(node.position,
                       "quantile value should be between 0 and 1, got " + SpellValue(q));
    break;
  }
  return quantiles;
}

Result<RangeVector> PlanRange(const Expression& node, const Scope& scope) {
  const Expression& inner = node.unwrapped();
  VARVE_ASSIGN(const WindowGrid windows, PlaceWindows(inner, scope));
  const TimeRange range = windows.Cover(0, scope.grid.steps);
  if (range.empty()) return RangeVector{NoSamples(scope), windows};
  const auto instants = inner.range ? std::nullopt : std::optional(windows);
  VARVE_ASSIGN(SourcePtr source, inner.kind == Expression::kSubquery
                                     ? PlanSubquery(inner, scope, range)
                                     : SelectStored(scope.context, inner, range, instants));
  return RangeVector{std::move(source), windows, inner.position};
}

Result<OperatorPtr> PlanInstantSelector(const Expression& selector, const Scope& scope,
                                        WindowOptions options) {
  VARVE_ASSIGN(RangeVector input, PlanRange(selector, scope));
  options.is_selector = true;
  return OverWindows(scope, std::move(input), std::move(options));
}

Result<std::string_view> LabelNameOf(const Expression& node) {
  const std::string_view name = node.unwrapped().text;
  if (!name.empty() && IsUtf8(name)) return name;
  return Error(StatusCode::kUnprocessable, "invalid label name {}", Excerpt(name));
}

}  // namespace varve::query
