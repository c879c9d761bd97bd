#include <set>

#include "query/functions/calls.h"
#include "query/functions/function.h"
#include "query/operators/aggregate.h"
#include "query/planner.h"

namespace varve::query {
namespace {

Result<OperatorPtr> OverArgument(const Expression& argument, const Scope& scope,
                                 WindowOptions options) {
  VARVE_ASSIGN(RangeVector input, PlanRange(argument, scope));
  return OverWindows(scope, std::move(input), std::move(options));
}

// The labels that every series of a selector would have.
Result<LabelSet> ImpliedLabels(const Expression& argument, const Context& context) {
  LabelStore& store = context.labels();
  LabelSet labels;
  std::set<std::string_view> fixed;
  for (const engine::Matcher& matcher : argument.matchers) {
    const bool fixes =
        matcher.type() == engine::MatchType::kEqual && fixed.insert(matcher.name()).second;
    labels = store.With(labels, store.NewLabel(matcher.name(), fixes ? matcher.value() : ""));
    VARVE_TRY(context.Tick(20 * labels.tags.size()));
  }
  return labels.nameless();
}

}  // namespace

Result<OperatorPtr> PlanOverTime(const Expression& call, const Scope& scope) {
  return OverArgument(call.operand(0), scope, {call.function->of_window});
}

Result<OperatorPtr> PlanSampleOverTime(const Expression& call, const Scope& scope) {
  return OverArgument(call.operand(0), scope,
                      {.function = call.function->of_window, .keeps_name = true});
}

Result<OperatorPtr> PlanOverCounter(const Expression& call, const Scope& scope) {
  const Expression& argument = call.operand(0);
  return OverArgument(
      argument, scope,
      {.function = call.function->of_window, .expects_counter_at = argument.position});
}

Result<OperatorPtr> PlanQuantileOverTime(const Expression& call, const Scope& scope) {
  VARVE_ASSIGN(Row quantiles, PlanQuantiles(call.operand(0), scope));
  return OverArgument(call.operand(1), scope, {NewQuantile, std::move(quantiles)});
}

Result<OperatorPtr> PlanPrediction(const Expression& call, const Scope& scope) {
  VARVE_ASSIGN(Row seconds_ahead, PlanScalar(call.operand(1), scope));
  return OverArgument(call.operand(0), scope, {NewPrediction, std::move(seconds_ahead)});
}

Result<OperatorPtr> PlanAbsent(const Expression& call, const Scope& scope) {
  const Expression& argument = call.operand(0).unwrapped();
  VARVE_ASSIGN(const OperatorPtr input, argument.type == ValueType::kMatrix
                                            ? PlanSampleOverTime(call, scope)
                                            : Plan(argument, scope));
  VARVE_ASSIGN(Row row, CountPoints(scope, *input));
  for (double& value : row) value = IsAbsent(value) ? 1 : kAbsent;
  VARVE_ASSIGN(const LabelSet labels, ImpliedLabels(argument, scope.context));
  return Table::Of(scope, std::move(row), labels);
}

}  // namespace varve::query
