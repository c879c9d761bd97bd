#include "engine/aggregate/spot_steps.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <numeric>

#include "engine/base/error.h"

namespace varve::engine {
namespace {

// Past this many runs of pending steps, evaluating the stored ones between them costs less.
constexpr size_t kMaxEvaluations = 8;
// With more steps, it pays to ask the index first which of them have any input.
constexpr size_t kFewSteps = 2048;
constexpr size_t kMaxStepsAtOnce = 16'384;
constexpr size_t kMaxListedRun = 1'000'000;

// A listing or an export may ask for all time, and an expression may have a value at every step.
// So of an endless run they get what there is: no future, and nothing from nothing.
Result<TimeRanges> StepsToEvaluate(const Shelf& shelf, size_t index, StepGrid seen,
                                   const SelectOptions& options) {
  const AggregateRecord& record = (*shelf.ledger)[index];
  TimeRanges unstored = record.Pending().With(record.idle).Within(seen.range());
  if (!options.only_present) return unstored;
  TimeRanges wanted;
  for (TimeRange run : unstored) {
    if (StepGrid::In(run, record.every_ns()).count > kMaxListedRun) {
      VARVE_ASSIGN(run, shelf.StepsWithInput(index, run.Within({kMinTimestamp, shelf.now})));
    }
    wanted.Add(run);
  }
  return wanted;
}

}  // namespace

// Keeps the wanted series and steps of one aggregate's outcomes.
class SpotSteps::Collector {
 public:
  Collector(SpotSteps& parent, size_t index, const TimeRanges& wanted)
      : parent_(parent),
        arena_(parent.runs_.labels),
        index_(index),
        wanted_(wanted),
        metric_(arena_.Allocate<Metric>(1)) {
    const std::string_view name = arena_.Copy((*parent.shelf_.ledger)[index].aggregate->name);
    std::construct_at(metric_, Metric{{kNameLabel, name}, name, kValueField});
  }

  Status Add(StepGrid steps, const Formula::Outcome& outcome) {
    const bool all_wanted = wanted_.Contains(steps.range());
    size_t& left = parent_.budget_.memory_bytes;
    const size_t outcome_bytes = outcome.series.size() * steps.count * sizeof(double);
    size_t bytes = 0;
    for (const auto& [all_tags, values] : outcome.series) {
      const Tags tags = VisibleTags(all_tags);
      const auto names_it = [&](const Selector& one) { return Satisfies(one, *metric_, tags); };
      if (std::ranges::none_of(parent_.selectors_, names_it)) continue;
      if (!parent_.options_.shard.Holds({metric_, tags, false})) continue;
      Run* run = nullptr;
      for (size_t step = 0; step < steps.count; ++step) {
        const Timestamp time = steps.time(step);
        if (IsStaleMarker(values[step]) || !(all_wanted || wanted_.Contains(time))) continue;
        if (run == nullptr) run = &RunOf(all_tags, bytes);
        run->times.push_back(time);
        run->values.push_back(parent_.runs_.histograms.Keep(values[step]));
        if (IsHistogram(values[step])) {
          run->series.may_hold_histograms = true;
          bytes += HistogramOf(values[step]).memory_bytes();
        }
        bytes += 2 * (sizeof(Timestamp) + sizeof(double));  // Vectors grow by doubling.
      }
      if (outcome_bytes + bytes > left) {
        return {StatusCode::kLimit,
                "its steps that are not stored yet need more than the memory limit of a query"};
      }
    }
    left -= bytes;
    parent_.runs_.memory_bytes += bytes;
    return {};
  }

 private:
  Run& RunOf(Tags all_tags, size_t& bytes) {
    Run*& run = runs_[all_tags.fingerprint()];
    if (run != nullptr) return *run;
    const size_t before = arena_.used_bytes();
    const Tags tags = VisibleTags(all_tags);
    auto* labels = arena_.Allocate<Label>(tags.size());
    const std::span ids(arena_.Allocate<uint32_t>(tags.size()), tags.size());
    std::iota(ids.begin(), ids.end(), 0);
    for (const uint32_t id : ids) {
      Label* label = std::construct_at(labels + id, tags[id]);
      label->name = arena_.Copy(label->name);
      label->value = arena_.Copy(label->value);
    }
    bytes += sizeof(Run) + arena_.used_bytes() - before;
    run = &parent_.runs_.list.emplace_back(Run{{metric_, {labels, ids}, false}, index_});
    return *run;
  }

  SpotSteps& parent_;
  Arena& arena_;
  const size_t index_;
  const TimeRanges& wanted_;
  Metric* const metric_;
  absl::flat_hash_map<Fingerprint, Run*, Fingerprint::Hash> runs_;
};

SpotSteps::SpotSteps(const Shelf& shelf, const Snapshot& snapshot,
                     std::span<const Selector> selectors, const SelectOptions& options)
    : shelf_(shelf),
      snapshot_(snapshot),
      selectors_(selectors),
      options_(options),
      budget_(options.budget) {
  if (budget_.threads != nullptr) return;
  budget_.threads = shelf.own_budget.threads;
  budget_.memory_bytes = std::min(budget_.memory_bytes, shelf.own_budget.memory_bytes);
}

Status SpotSteps::Evaluate(size_t index, ReadAccount& account) {
  const AggregateRecord& record = (*shelf_.ledger)[index];
  const StepGrid seen = StepsSeen(record, options_);
  VARVE_ASSIGN(const TimeRanges wanted, StepsToEvaluate(shelf_, index, seen, options_));
  Collector collector(*this, index, wanted);
  const auto evaluate = [&](TimeRange range) -> Status {
    StepGrid rest = StepGrid::In(range, seen.stride_ns, seen.first);
    if (rest.count > kFewSteps && record.aggregate->needs_input) {
      VARVE_ASSIGN(range, shelf_.StepsWithInput(index, range));
      rest = StepGrid::In(range, seen.stride_ns, seen.first);
    }
    for (size_t at_once = kMaxStepsAtOnce; rest.count > 0;) {
      const StepGrid steps{rest.first, rest.stride_ns, std::min(rest.count, at_once)};
      const auto outcome = record.aggregate->formula->Evaluate(snapshot_, steps, budget_);
      if (outcome.status().code() == StatusCode::kLimit && steps.count > 1) {
        at_once = (steps.count + 3) / 4;
        continue;
      }
      VARVE_TRY(outcome.status());
      VARVE_TRY(collector.Add(steps, *outcome));
      account.Add({.steps = {{.aggregate = record.aggregate->name, .evaluated = steps.count}}});
      account.Add(outcome->account);
      rest = {rest.time(steps.count), rest.stride_ns, rest.count - steps.count};
    }
    return {};
  };
  const size_t runs_before = runs_.list.size();
  for (const TimeRange& range : wanted.Coarsened(kMaxEvaluations)) {
    Status status = evaluate(range);
    if (status.ok()) continue;
    runs_.list.resize(runs_before);
    if (status.code() != StatusCode::kLimit && status.code() != StatusCode::kUnprocessable) {
      return status;
    }
    return Error(status.code(), "the aggregate {:?} fails: {}", record.aggregate->name,
                 status.message());
  }
  return {};
}

StepGrid StepsSeen(const AggregateRecord& record, const SelectOptions& options) {
  const int64_t every_ns = record.every_ns();
  if (!options.instants) return StepGrid::In(options.range, every_ns);
  const int64_t stride_ns = options.instants->stride_ns;
  const TimeRange range{FloorTo(Saturate(options.instants->first_end), every_ns),
                        options.range.last};
  const bool on_grid = stride_ns != 0 && stride_ns % every_ns == 0 && range.first % every_ns == 0;
  return on_grid ? StepGrid::In(range, stride_ns, range.first) : StepGrid::In(range, every_ns);
}

}  // namespace varve::engine
