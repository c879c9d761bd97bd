#pragma once

// What the table of functions points to. Each plans a call whose types have been checked.

#include "query/runtime/operator.h"
#include "query/syntax/expression.h"

namespace varve::query {

using CallPlanner = Result<OperatorPtr>(const Expression& call, const Scope& scope);

// value_calls.cpp. Without an argument, PlanEachValue works on the time of each step.
CallPlanner PlanEachValue, PlanClamp, PlanClampMin, PlanClampMax, PlanRound;
CallPlanner PlanPi, PlanTime, PlanTimestamp, PlanVector, PlanScalarOf, PlanSort, PlanSortDescending;

// range_calls.cpp
CallPlanner PlanOverTime, PlanSampleOverTime, PlanOverCounter, PlanQuantileOverTime;
CallPlanner PlanPrediction, PlanAbsent;

// label_calls.cpp
CallPlanner PlanLabelReplace, PlanLabelJoin;

// histogram_calls.cpp. The last two pass over every float, and the first of them reads no buckets.
CallPlanner PlanHistogramQuantile, PlanHistogramFraction, PlanOfTotals, PlanOfBuckets;

}  // namespace varve::query
