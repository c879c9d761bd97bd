#include <algorithm>
#include <cmath>
#include <numbers>

#include "query/functions/calls.h"
#include "query/functions/function.h"
#include "query/operators/transform.h"
#include "query/planner.h"
#include "query/runtime/table.h"

namespace varve::query {
namespace {

// Replaces each value with map(value, step), and drops the name.
template <typename Map>
Result<OperatorPtr> MapPoints(const Scope& scope, OperatorPtr input, Map map) {
  return Transform(scope, std::move(input), NamePolicy::kDrop,
                   [map = std::move(map)](size_t, std::span<double> row) {
                     for (size_t step = 0; step < row.size(); ++step) {
                       if (!IsAbsent(row[step])) row[step] = map(row[step], step);
                     }
                   });
}

// The same, but histograms are left out.
template <typename Map>
Result<OperatorPtr> MapValues(const Scope& scope, OperatorPtr input, Map map) {
  VARVE_ASSIGN(input, OnlyFloats(scope, std::move(input)));
  return MapPoints(scope, std::move(input), std::move(map));
}

// The scalar argument at `index`, or `fallback` if the call has none there.
Result<std::shared_ptr<const Row>> ScalarArgument(const Expression& call, const Scope& scope,
                                                  size_t index, double fallback) {
  if (index >= call.operands.size()) return Share(scope.NewRow(fallback));
  VARVE_ASSIGN(Row row, PlanScalar(call.operand(index), scope));
  return Share(std::move(row));
}

constexpr size_t kUnbounded = SIZE_MAX;

Result<OperatorPtr> Clamp(const Expression& call, const Scope& scope, size_t low_index,
                          size_t high_index) {
  VARVE_ASSIGN(OperatorPtr input, Plan(call.operand(0), scope));
  VARVE_ASSIGN(auto lows, ScalarArgument(call, scope, low_index, -HUGE_VAL));
  VARVE_ASSIGN(auto highs, ScalarArgument(call, scope, high_index, HUGE_VAL));
  return MapValues(scope, std::move(input), [lows, highs](double value, size_t step) -> double {
    const double low = (*lows)[step];
    const double high = (*highs)[step];
    if (low <= high) return std::clamp(value, low, high);
    return low > high ? kAbsent : NAN;
  });
}

Result<OperatorPtr> Sort(const Expression& call, const Scope& scope, bool descending) {
  VARVE_ASSIGN(OperatorPtr input, Plan(call.operand(0), scope));
  VARVE_ASSIGN(input, OnlyFloats(scope, std::move(input)));
  if (scope.grid.steps > 1) {
    if (!scope.context.is_instant()) {
      scope.context.Warn(
          call.position,
          "sort is ineffective for range queries since results are always ordered by labels");
    }
    return input;
  }
  VARVE_ASSIGN(auto table, Table::Collect(scope, *input));
  std::ranges::sort(table->entries(), [&](const Table::Entry& a, const Table::Entry& b) {
    const double x = a.values[0];
    const double y = b.values[0];
    if (x < y || x > y) return (x > y) == descending;
    return std::isnan(x) == std::isnan(y) ? a.labels < b.labels : std::isnan(y);
  });
  return table;
}

}  // namespace

Result<OperatorPtr> PlanEachValue(const Expression& call, const Scope& scope) {
  VARVE_ASSIGN(OperatorPtr input,
               call.operands.empty() ? PlanTime(call, scope) : Plan(call.operand(0), scope));
  return MapValues(scope, std::move(input),
                   [map = call.function->of_value](double value, size_t) { return map(value); });
}

Result<OperatorPtr> PlanClamp(const Expression& call, const Scope& scope) {
  return Clamp(call, scope, 1, 2);
}

Result<OperatorPtr> PlanClampMin(const Expression& call, const Scope& scope) {
  return Clamp(call, scope, 1, kUnbounded);
}

Result<OperatorPtr> PlanClampMax(const Expression& call, const Scope& scope) {
  return Clamp(call, scope, kUnbounded, 1);
}

Result<OperatorPtr> PlanRound(const Expression& call, const Scope& scope) {
  VARVE_ASSIGN(OperatorPtr input, Plan(call.operand(0), scope));
  VARVE_ASSIGN(auto units, ScalarArgument(call, scope, 1, 1));
  return MapValues(scope, std::move(input), [units](double value, size_t step) {
    // Dividing by 10 gives the nearest double to a tenth, which multiplying by 0.1 may miss.
    const double inverse = 1 / (*units)[step];
    return std::floor(value * inverse + 0.5) / inverse;
  });
}

Result<OperatorPtr> PlanPi(const Expression& /*call*/, const Scope& scope) {
  return Table::Of(scope, scope.NewRow(std::numbers::pi));
}

Result<OperatorPtr> PlanTime(const Expression& /*call*/, const Scope& scope) {
  return Table::Of(scope, scope.Times());
}

Result<OperatorPtr> PlanTimestamp(const Expression& call, const Scope& scope) {
  const Expression& argument = call.operand(0).unwrapped();
  if (argument.kind == Expression::kSelector) {
    return PlanInstantSelector(argument, scope, {.function = NewLastTime});
  }
  VARVE_ASSIGN(OperatorPtr input, Plan(argument, scope));
  return MapPoints(scope, std::move(input),
                   [times = Share(scope.Times())](double, size_t step) { return (*times)[step]; });
}

Result<OperatorPtr> PlanVector(const Expression& call, const Scope& scope) {
  return Plan(call.operand(0), scope);
}

Result<OperatorPtr> PlanScalarOf(const Expression& call, const Scope& scope) {
  VARVE_ASSIGN(const OperatorPtr input, Plan(call.operand(0), scope));
  const std::unique_ptr<Cursor> cursor = input->NewCursor();
  Row result = scope.NewRow(kAbsent);
  Row row = scope.NewRow();
  for (size_t series = 0; series < input->size(); ++series) {
    VARVE_TRY(cursor->Read(series, row));
    for (size_t step = 0; step < row.size(); ++step) {
      if (IsAbsent(row[step]) || IsHistogram(row[step])) continue;
      result[step] = IsAbsent(result[step]) ? row[step] : NAN;
    }
  }
  std::ranges::replace_if(result, IsAbsent, NAN);
  return Table::Of(scope, std::move(result));
}

Result<OperatorPtr> PlanSort(const Expression& call, const Scope& scope) {
  return Sort(call, scope, false);
}

Result<OperatorPtr> PlanSortDescending(const Expression& call, const Scope& scope) {
  return Sort(call, scope, true);
}

}  // namespace varve::query
