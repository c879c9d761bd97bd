#include "tests/simulation/step_model.h"

#include "engine/base/error.h"

namespace varve::engine::test {
namespace {

constexpr int64_t kEvery = 10 * kMinute;
// No note is written later than this.
constexpr int64_t kSettle = 3 * kHour;

struct Watched {
  query::AggregateRule rule;
  int64_t raw_ns;  // Steps younger than this read nothing that has aged.
};

const std::vector<Watched> kWatched = {
    {{"note:count", "sum by (host) (count_over_time(note[10m]))", kEvery}, 7 * kHour},
    {{"m:median", "quantile_over_time(0.5, m[10m])", kEvery}, 90 * kMinute},
    {{"kept:sum", "sum by (host) (sum_over_time(kept_x[1h]))", kEvery}, 3 * kDay},
};

}  // namespace

std::vector<Aggregate> StepModel::Aggregates() {
  std::vector<query::AggregateRule> rules;
  rules.reserve(kWatched.size());
  for (const Watched& watched : kWatched) rules.push_back(watched.rule);
  return Must(query::CompileAggregates(rules, {}));
}

void StepModel::NoteChange(TimeRange times, bool acknowledged) {
  times.last = Saturate(WideTime{times.last} + kEvery);
  std::erase_if(settled_, [&](const auto& step) { return times.Contains(step.first.first); });
  if (!acknowledged) in_doubt_.Add(times);
}

Status StepModel::Check(const Snapshot& snapshot, Timestamp now) {
  for (const auto& [rule, raw_ns] : kWatched) {
    const Steps steps{.start = CeilTo(now - raw_ns, kEvery),
                      .end = now + kHour,
                      .step_ns = kEvery,
                      .use_aggregates = false};
    VARVE_ASSIGN(const Graph read, TryPlot(snapshot, rule.name, steps));
    VARVE_ASSIGN(const Graph evaluated, TryPlot(snapshot, rule.query, steps));
    const std::string difference = Difference(read, evaluated);
    if (!difference.empty()) return Error(StatusCode::kCorruption, "{}{}", rule.name, difference);
  }
  VARVE_ASSIGN(const Graph notes,
               TryPlot(snapshot, kWatched[0].rule.name, {kToday - kDay, now, kEvery}));
  return CheckSettled(notes, now);
}

Status StepModel::CheckSettled(const Graph& graph, Timestamp now) {
  decltype(settled_) seen;
  for (const auto& [tags, line] : graph.lines) {
    for (const auto& [time, value] : line) {
      if (time < now - kSettle && !in_doubt_.Contains(time)) seen[{time, tags}] = value;
    }
  }
  for (const auto& [step, value] : settled_) {
    if (seen.contains(step) && seen[step] == value) continue;
    return Error(StatusCode::kCorruption, "the step of {{{}}} at {} s is no longer {}", step.second,
                 step.first / kSecond, value);
  }
  settled_ = std::move(seen);
  return {};
}

}  // namespace varve::engine::test
