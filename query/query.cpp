#include "query/query.h"

#include <algorithm>

#include "engine/base/error.h"
#include "query/continuous/reuse.h"
#include "query/planner.h"
#include "query/runtime/table.h"
#include "query/syntax/formatter.h"
#include "query/syntax/literals.h"
#include "query/syntax/parser.h"
#include "query/tiers/bucket_evaluator.h"

namespace varve::query {
namespace {

Result<Grid> GridOf(const Request& request) {
  if (request.lookback_ns <= 0) return Error(StatusCode::kInvalid, "the lookback must be positive");
  if (request.step_ns == 0) return Grid{request.start};
  if (request.step_ns < 0) return Error(StatusCode::kInvalid, "the step must be positive");
  if (request.end < request.start) {
    return Error(StatusCode::kInvalid, "end timestamp must not be before start time");
  }
  const WideTime intervals = (WideTime{request.end} - request.start) / request.step_ns;
  if (intervals > request.limits.max_points) {
    return Error(StatusCode::kLimit,
                 "the query passes the limit of {} points a series; use a longer step",
                 request.limits.max_points);
  }
  return Grid{request.start, request.step_ns, static_cast<size_t>(intervals) + 1};
}

std::span<const Timestamp> StoreTimes(const Scope& scope) {
  auto* times = scope.context.storage().samples.Allocate<Timestamp>(scope.grid.steps);
  for (size_t step = 0; step < scope.grid.steps; ++step) times[step] = scope.grid.time(step);
  return {times, scope.grid.steps};
}

// A value for each step of the grid.
Status AnswerWithRows(const Expression& root, const Scope& scope, Answer& answer) {
  VARVE_ASSIGN(const OperatorPtr plan, Plan(root, scope));
  VARVE_ASSIGN(const auto table, Table::Collect(scope, *plan));
  VARVE_TRY(scope.context.CheckRoom(table->size(), sizeof(Answer::Series)));
  const std::span<const Timestamp> times = StoreTimes(scope);
  answer.series.reserve(table->size());
  for (const auto& [labels, values] : table->entries()) {
    answer.series.push_back({labels.name, labels.tags, times, {values, times.size()}});
  }
  table->Bequeath();
  return {};
}

// The samples of one window, at their own times.
Status AnswerWithSamples(const Expression& root, const Scope& scope, Answer& answer) {
  Context& context = scope.context;
  VARVE_ASSIGN(const RangeVector input, PlanRange(root, scope));
  const std::unique_ptr<SampleReader> reader = input.source->NewReader(ReadSize::kLargest);
  SampleMeter meter(context);
  StaleFilter stale_filter(context.memory());
  BucketEvaluator windows(context, input.position);
  Charge list(context.memory());
  CountedArena& store = context.storage().samples;
  Histograms& histograms = context.storage().histograms.emplace_back(context.memory());
  std::span<const Timestamp> times;
  for (size_t series = 0; series < input.source->size(); ++series) {
    VARVE_ASSIGN(engine::NumericSamples samples, reader->Read(series, input.windows.Cover(0, 1)));
    VARVE_TRY(meter.Add(samples.size()));
    VARVE_TRY(context.Tick(4 * samples.size() + 50));
    stale_filter.Apply(samples);
    samples = windows.FirstWindow(samples, input.windows);
    if (samples.size() == 0) continue;
    VARVE_TRY(context.CheckRoom(samples.size(), sizeof(Timestamp) + sizeof(double)));
    if (!std::ranges::equal(times, samples.times)) times = store.Copy(samples.times);
    const LabelSet labels = input.source->labels(series);
    const std::span values(store.Allocate<double>(samples.size()), samples.size());
    std::ranges::copy(samples.values, values.begin());
    if (context.sees_histograms()) histograms.Keep(values);
    answer.series.push_back({labels.name, labels.tags, times, values});
    list.RaiseTo(answer.series.capacity() * sizeof(Answer::Series));
  }
  return {};
}

void SortByLabels(std::vector<Answer::Series>& series) {
  const auto before = [](const Answer::Series& a, const Answer::Series& b) {
    return LabelSet{a.name, a.tags} < LabelSet{b.name, b.tags};
  };
  if (!std::ranges::is_sorted(series, before)) std::ranges::sort(series, before);
}

}  // namespace

Result<Answer> Evaluate(const Request& request, const engine::Snapshot& snapshot,
                        ThreadPool& pool) {
  VARVE_ASSIGN(const Grid grid, GridOf(request));
  VARVE_ASSIGN(const ExpressionPtr root, Parse(request.expression, request.limits));
  Context context(request, snapshot, pool);
  std::optional<Reuse> reuse;
  if (const engine::StoredSteps* steps = snapshot.stored_steps(); steps && request.use_aggregates) {
    context.set_reuse(&reuse.emplace(*steps, *root, request));
  }
  const Scope scope{context, grid};
  Answer answer{.type = context.is_instant() ? root->type : ValueType::kMatrix};
  if (root->type == ValueType::kScalar || root->type == ValueType::kVector) {
    VARVE_TRY(AnswerWithRows(*root, scope, answer));
  } else if (!context.is_instant()) {
    return Error(StatusCode::kInvalid,
                 "invalid expression type \"{}\" for range query, must be scalar or instant vector",
                 NameOf(root->type));
  } else if (root->type == ValueType::kMatrix) {
    VARVE_TRY(AnswerWithSamples(*root, scope, answer));
  } else {
    static constexpr double kNoValue[] = {0};
    answer.series.push_back({.times = StoreTimes(scope), .values = kNoValue});
    answer.text = root->unwrapped().text;
  }
  if (answer.type == ValueType::kMatrix) SortByLabels(answer.series);
  context.Conclude(answer);
  return answer;
}

Status CheckSyntax(std::string_view expression, const Limits& limits) {
  return Parse(expression, limits).status();
}

Result<engine::Selector> ParseSelector(std::string_view text, const Limits& limits) {
  VARVE_ASSIGN(const ExpressionPtr root, Parse(text, limits));
  if (root->kind != Expression::kSelector || root->range || root->offset ||
      root->anchor.kind != Anchor::kNone) {
    return ParseError(text, root->position, "expected a selector without range or modifiers");
  }
  return std::move(root->matchers);
}

Result<int64_t> ParseDuration(std::string_view text) {
  if (text == "0") return 0;
  VARVE_ASSIGN(const int64_t milliseconds, ReadDurationMs(text));
  return milliseconds * kNanosPerMilli;
}

Result<std::string> FormatQuery(std::string_view expression, const Limits& limits) {
  VARVE_ASSIGN(const ExpressionPtr root, Parse(expression, limits));
  return Format(*root);
}

}  // namespace varve::query
