#pragma once

#include <hwy/targets.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <string_view>
#include <utility>
#include <vector>

#include "query/query.h"
#include "tests/query/memory_snapshot.h"

namespace varve::query {

using Points = std::map<Timestamp, double>;
using Outcome = std::vector<std::pair<LabelMap, Points>>;

inline Outcome OutcomeOf(const Answer& answer) {
  Outcome outcome;
  for (const Answer::Series& series : answer.series) {
    LabelMap labels;
    series.ForEachLabel(
        [&](const engine::Label& label) { labels.emplace(label.name, label.value); });
    Points points;
    for (size_t i = 0; i < series.times.size(); ++i) {
      if (!IsAbsent(series.values[i])) points[series.times[i]] = series.values[i];
    }
    outcome.emplace_back(std::move(labels), std::move(points));
  }
  return outcome;
}

inline bool Close(double a, double b, double tolerance) {
  if (a == b || (std::isnan(a) && std::isnan(b))) return true;
  return std::isfinite(a - b) && std::abs(a - b) <= tolerance * std::abs(b);
}

inline bool Close(const Outcome& got, const Outcome& wanted, double tolerance) {
  const auto same_point = [&](auto a, auto b) {
    return a.first == b.first && Close(a.second, b.second, tolerance);
  };
  return std::ranges::equal(got, wanted, [&](const auto& a, const auto& b) {
    return a.first == b.first && std::ranges::equal(a.second, b.second, same_point);
  });
}

inline bool Mentions(std::string_view text, std::string_view part) { return text.contains(part); }

// Runs `test` with each set of vector instructions that this processor has.
template <typename Test>
void WithEachVectorTarget(const Test& test) {
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    test();
  }
  hwy::SetSupportedTargetsForTest(0);
}

inline Result<Answer> EvaluateAlone(const Request& request, const engine::Snapshot& snapshot) {
  ThreadPool pool(1);
  return Evaluate(request, snapshot, pool);
}

}  // namespace varve::query
