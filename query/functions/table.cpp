#include <fmt/core.h>

#include <cmath>
#include <numbers>
#include <vector>

#include "query/functions/calendar.h"
#include "query/functions/calls.h"
#include "query/functions/function.h"
#include "query/histograms/estimates.h"
#include "query/nearest_word.h"
#include "query/syntax/literals.h"
#include "query/windows/range_function.h"

namespace varve::query {
namespace {

using enum ValueType;

constexpr Function Math(std::string_view name, double (*of_value)(double)) {
  return {name, {kVector}, PlanEachValue, of_value};
}

constexpr Function Calendar(std::string_view name, double (*of_value)(double)) {
  return {name, {{kVector}, Signature::kOptional}, PlanEachValue, of_value};
}

constexpr Function OverTime(std::string_view name, RangeFunctionMaker of_window,
                            CallPlanner* plan = PlanOverTime) {
  return {name, {kMatrix}, plan, nullptr, of_window};
}

constexpr Function Native(std::string_view name, CallPlanner* plan,
                          double (*of_histogram)(const Histogram&, Estimator&)) {
  return {name, {kVector}, plan, nullptr, nullptr, of_histogram};
}

constexpr Signature ToScalar(std::initializer_list<ValueType> parameters) {
  return {parameters, Signature::kRequired, kScalar};
}

double Degrees(double radians) { return radians * 180 / std::numbers::pi; }
double Radians(double degrees) { return degrees * std::numbers::pi / 180; }
double Sign(double value) { return value < 0 ? -1 : value > 0 ? 1 : value; }

double CountOf(const Histogram& histogram, Estimator&) { return histogram.count(); }
double SumOf(const Histogram& histogram, Estimator&) { return histogram.sum(); }
double MeanOf(const Histogram& histogram, Estimator&) {
  return histogram.sum() / histogram.count();
}
double VarianceOf(const Histogram& histogram, Estimator& estimator) {
  return estimator.Variance(histogram);
}
double DeviationOf(const Histogram& histogram, Estimator& estimator) {
  return std::sqrt(estimator.Variance(histogram));
}

constexpr Function kFunctions[] = {
    Math("abs", std::fabs),
    {"absent", {kVector}, PlanAbsent},
    OverTime("absent_over_time", NewPresent, PlanAbsent),
    Math("acos", std::acos),
    Math("acosh", std::acosh),
    Math("asin", std::asin),
    Math("asinh", std::asinh),
    Math("atan", std::atan),
    Math("atanh", std::atanh),
    OverTime("avg_over_time", NewMean),
    Math("ceil", std::ceil),
    OverTime("changes", NewChanges),
    {"clamp", {kVector, kScalar, kScalar}, PlanClamp},
    {"clamp_max", {kVector, kScalar}, PlanClampMax},
    {"clamp_min", {kVector, kScalar}, PlanClampMin},
    Math("cos", std::cos),
    Math("cosh", std::cosh),
    OverTime("count_over_time", NewCount),
    Calendar("day_of_month", DayOfMonth),
    Calendar("day_of_week", DayOfWeek),
    Calendar("day_of_year", DayOfYear),
    Calendar("days_in_month", DaysInMonth),
    Math("deg", Degrees),
    OverTime("delta", NewDelta),
    OverTime("deriv", NewSlope),
    Math("exp", std::exp),
    OverTime("first_over_time", NewFirst, PlanSampleOverTime),
    Math("floor", std::floor),
    Native("histogram_avg", PlanOfTotals, MeanOf),
    Native("histogram_count", PlanOfTotals, CountOf),
    {"histogram_fraction", {kScalar, kScalar, kVector}, PlanHistogramFraction},
    {"histogram_quantile", {kScalar, kVector}, PlanHistogramQuantile},
    Native("histogram_stddev", PlanOfBuckets, DeviationOf),
    Native("histogram_stdvar", PlanOfBuckets, VarianceOf),
    Native("histogram_sum", PlanOfTotals, SumOf),
    Calendar("hour", HourOf),
    OverTime("idelta", NewInstantDelta),
    OverTime("increase", NewIncrease, PlanOverCounter),
    OverTime("irate", NewInstantRate),
    {"label_join", {{kVector, kString, kString, kString}, Signature::kRepeated}, PlanLabelJoin},
    {"label_replace", {kVector, kString, kString, kString, kString}, PlanLabelReplace},
    OverTime("last_over_time", NewLast, PlanSampleOverTime),
    Math("ln", std::log),
    Math("log10", std::log10),
    Math("log2", std::log2),
    OverTime("max_over_time", NewMax),
    OverTime("min_over_time", NewMin),
    Calendar("minute", MinuteOf),
    Calendar("month", MonthOf),
    {"pi", ToScalar({}), PlanPi},
    {"predict_linear", {kMatrix, kScalar}, PlanPrediction},
    OverTime("present_over_time", NewPresent),
    {"quantile_over_time", {kScalar, kMatrix}, PlanQuantileOverTime},
    Math("rad", Radians),
    OverTime("rate", NewRate, PlanOverCounter),
    OverTime("resets", NewResets),
    {"round", {{kVector, kScalar}, Signature::kOptional}, PlanRound},
    {"scalar", ToScalar({kVector}), PlanScalarOf},
    Math("sgn", Sign),
    Math("sin", std::sin),
    Math("sinh", std::sinh),
    {"sort", {kVector}, PlanSort},
    {"sort_desc", {kVector}, PlanSortDescending},
    Math("sqrt", std::sqrt),
    OverTime("stddev_over_time", NewDeviation),
    OverTime("stdvar_over_time", NewVariance),
    OverTime("sum_over_time", NewSum),
    Math("tan", std::tan),
    Math("tanh", std::tanh),
    {"time", ToScalar({}), PlanTime},
    {"timestamp", {kVector}, PlanTimestamp},
    {"vector", {kScalar}, PlanVector},
    Calendar("year", YearOf),
};
static_assert(std::ranges::is_sorted(kFunctions, {}, &Function::name));

// Prometheus has these only behind a feature flag.
constexpr std::string_view kExperimental[] = {"double_exponential_smoothing",
                                              "end",
                                              "histogram_quantiles",
                                              "info",
                                              "limit_ratio",
                                              "limitk",
                                              "mad_over_time",
                                              "max_of",
                                              "min_of",
                                              "range",
                                              "sort_by_label",
                                              "sort_by_label_desc",
                                              "start",
                                              "step",
                                              "ts_of_first_over_time",
                                              "ts_of_last_over_time",
                                              "ts_of_max_over_time",
                                              "ts_of_min_over_time"};

}  // namespace

std::span<const Function> AllFunctions() { return kFunctions; }

const Function* FindFunction(std::string_view name) {
  const Function* found = std::ranges::lower_bound(kFunctions, name, {}, &Function::name);
  return found != std::end(kFunctions) && found->name == name ? found : nullptr;
}

std::string ExplainUnknown(std::string_view name) {
  if (std::ranges::count(kExperimental, name) != 0) {
    return fmt::format("function \"{}\" is experimental in Prometheus, and not supported", name);
  }
  std::vector<std::string_view> known(std::begin(kAggregationNames), std::end(kAggregationNames));
  for (const Function& function : kFunctions) known.push_back(function.name);
  const Guess guess = NearestWord(name, known);
  return fmt::format("unknown function with name {}{}", Excerpt(name),
                     guess.likely ? fmt::format("; the nearest is \"{}\"", guess.word) : "");
}

}  // namespace varve::query
