#include "query/continuous/reuse.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>

#include "query/continuous/analysis.h"
#include "query/continuous/formula.h"
#include "query/planner.h"

namespace varve::query {
namespace {

using engine::StepGrid;
using Offer = engine::StoredSteps::Offer;

// Past this many runs of steps that are not stored, evaluating those between them costs less.
constexpr size_t kMaxEvaluations = 8;
// Bounds what one read of a stored series holds.
constexpr int64_t kStepsPerRead = 1 << 16;
constexpr uint32_t kNone = UINT32_MAX;

// The steps of the grid that lie in `times`, by their numbers.
TimeRanges StepsAmong(const TimeRanges& times, const Grid& grid) {
  const int64_t stride_ns = std::max<int64_t>(grid.step_ns, 1);
  TimeRanges numbers;
  for (const TimeRange& range : times.Within({grid.start, grid.time(grid.steps - 1)})) {
    const StepGrid steps = StepGrid::In(range, stride_ns, grid.start);
    if (steps.count == 0) continue;
    const Timestamp first = Saturate((WideTime{steps.first} - grid.start) / stride_ns);
    numbers.Add({first, first + static_cast<int64_t>(steps.count) - 1});
  }
  return numbers;
}

size_t CountOf(TimeRange numbers) { return numbers.last - numbers.first + 1; }

// An expression whose steps come partly from an aggregate and partly from plans of their own.
class SplicedOperator final : public Operator {
 public:
  // `stored_steps` has the numbers of those that come from the aggregate.
  SplicedOperator(const Scope& scope, TimeRanges stored_steps, int64_t every_ns)
      : Operator(Shape()),
        scope_(scope),
        stored_steps_(std::move(stored_steps)),
        every_ns_(every_ns),
        labels_(scope.context.memory()),
        last_stored_(scope.context.memory()) {}

  // `selection` must outlive the operator.
  void AddStored(const engine::Selection& selection, const engine::Aggregate& aggregate) {
    selection_ = &selection;
    for (const engine::Series& series : selection.series()) {
      if (series.may_hold_histograms) scope_.context.NoteHistograms();
      const uint32_t own = IndexOf(OriginalLabels(aggregate, series.tags, scope_.context.labels()));
      previous_stored_.push_back(std::exchange(last_stored_[own], previous_stored_.size()));
    }
    shape_.cost += 2 * selection.estimated_samples();
  }

  void AddEvaluated(TimeRange numbers, OperatorPtr plan) {
    std::vector<uint32_t> sources;
    for (uint32_t series = 0; series < plan->size(); ++series) {
      const uint32_t own = IndexOf(plan->labels(series));
      sources.resize(size(), kNone);
      sources[own] = series;
    }
    shape_.cost += plan->shape().cost;
    evaluated_.push_back({numbers, std::move(plan), std::move(sources)});
  }

  LabelSet labels(size_t series) const override { return labels_[series]; }

  std::unique_ptr<Cursor> NewCursor() const override {
    std::vector<std::unique_ptr<Cursor>> cursors;
    cursors.reserve(evaluated_.size());
    for (const Evaluated& part : evaluated_) cursors.push_back(part.plan->NewCursor());
    return CursorOf([this, cursors = std::move(cursors),
                     reader = selection_ ? selection_->NewReader(SIZE_MAX) : nullptr,
                     kept = Histograms(scope_.context.memory())](
                        size_t series, std::span<double> row) mutable -> Status {
      kept.Clear();
      std::ranges::fill(row, kAbsent);
      for (uint32_t i = last_stored_[series]; i != kNone; i = previous_stored_[i]) {
        for (const TimeRange& numbers : stored_steps_)
          VARVE_TRY(ReadStored(*reader, i, numbers, row, kept));
      }
      for (size_t i = 0; i < evaluated_.size(); ++i) {
        const auto& [numbers, plan, sources] = evaluated_[i];
        if (series >= sources.size() || sources[series] == kNone) continue;
        VARVE_TRY(cursors[i]->Read(sources[series], row.subspan(numbers.first, CountOf(numbers))));
      }
      return scope_.context.Tick(row.size());
    });
  }

 private:
  struct Evaluated {
    TimeRange numbers;
    OperatorPtr plan;
    std::vector<uint32_t> sources;  // For each of the first series, its index in the plan.
  };

  uint32_t IndexOf(const LabelSet& labels) {
    const auto [entry, is_new] = indexes_.try_emplace(labels.fingerprint(), size());
    if (!is_new) return entry->second;
    shape_.one_name = labels.name == nullptr && (size() == 0 || shape_.one_name);
    labels_.push_back(labels);
    last_stored_.push_back(kNone);
    shape_.cost += scope_.grid.steps + 60;
    return shape_.size++;
  }

  Status ReadStored(engine::SeriesReader& reader, size_t series, TimeRange numbers,
                    std::span<double> row, Histograms& kept) const {
    const Grid& grid = scope_.grid;
    const int64_t at_once = kStepsPerRead / std::max<int64_t>(grid.step_ns / every_ns_, 1) + 1;
    for (int64_t step = numbers.first; step <= numbers.last;) {
      const int64_t last = std::min(numbers.last, step + at_once - 1);
      VARVE_ASSIGN(const engine::NumericSamples samples,
                   reader.ReadNumbers(series, {grid.time(step), grid.time(last)}));
      for (size_t sample = 0; step <= last; ++step) {
        const Timestamp time = grid.time(step);
        while (sample < samples.size() && samples.times[sample] < time) ++sample;
        if (sample < samples.size() && samples.times[sample] == time) {
          row[step] = samples.values[sample];
          kept.Keep(row.subspan(step, 1));
        }
      }
      VARVE_TRY(scope_.context.Tick(2 * samples.size()));
    }
    return {};
  }

  const Scope scope_;
  const TimeRanges stored_steps_;
  const int64_t every_ns_;
  Array<LabelSet> labels_;
  absl::flat_hash_map<Fingerprint, uint32_t, Fingerprint::Hash> indexes_;

  // A series is stored several times if the aggregate's labels or `every` were once others.
  const engine::Selection* selection_ = nullptr;
  Array<uint32_t> last_stored_;
  std::vector<uint32_t> previous_stored_;
  std::vector<Evaluated> evaluated_;
};

bool Fits(const engine::Aggregate& aggregate, const Scope& scope) {
  const Request& request = scope.context.request();
  return scope.grid.start % aggregate.every_ns == 0 &&
         (scope.grid.steps == 1 || scope.grid.step_ns % aggregate.every_ns == 0) &&
         (aggregate.settings.empty() ||
          aggregate.settings == SpellLookbacks(request.lookback_ns, request.lookback_rules));
}

}  // namespace

Reuse::Reuse(const engine::StoredSteps& steps, const Expression& root, const Request& request)
    : steps_(steps), canonical_(root, DurationRulesOf(request)) {}

Result<OperatorPtr> Reuse::Plan(const Expression& node, const Scope& scope) const {
  if (node.type != ValueType::kVector || node.kind == Expression::kSelector ||
      node.kind == Expression::kParentheses) {
    return nullptr;
  }
  Context& context = scope.context;
  const Grid& grid = scope.grid;
  const TimeRanges all({0, static_cast<int64_t>(grid.steps) - 1});
  for (const Offer& offer : steps_.OffersFor(canonical_.TextOf(node))) {
    if (!Fits(offer.aggregate, scope) || (context.is_instant() && Ranks(node))) continue;
    const TimeRanges missing =
        all.Without(StepsAmong(offer.steps, grid)).Coarsened(kMaxEvaluations);
    const TimeRanges stored = all.Without(missing);
    if (stored.empty()) continue;

    auto spliced = std::make_unique<SplicedOperator>(scope, stored, offer.aggregate.every_ns);
    const TimeRange times{grid.time(stored.Hull().first), grid.time(stored.Hull().last)};
    VARVE_ASSIGN(auto selection, steps_.SelectOffered(offer, times, context.budget()));
    if (selection) spliced->AddStored(context.Keep(std::move(selection)), offer.aggregate);
    size_t evaluated = 0;
    for (const TimeRange& numbers : missing) {
      const Scope part{context, {grid.time(numbers.first), grid.step_ns, CountOf(numbers)}};
      VARVE_ASSIGN(OperatorPtr plan, PlanAfresh(node, part));
      spliced->AddEvaluated(numbers, std::move(plan));
      evaluated += CountOf(numbers);
    }
    for (const auto& [note, noted] : offer.notes) {
      if (!StepsAmong(noted, grid).Within(stored).empty())
        RepeatNote(note, canonical_, node, context);
    }
    context.Account({.steps = {{offer.aggregate.name, true, grid.steps - evaluated, evaluated}}});
    return spliced;
  }
  return nullptr;
}

}  // namespace varve::query
