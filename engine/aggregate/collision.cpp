#include "engine/aggregate/collision.h"

#include <absl/container/flat_hash_map.h>
#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "engine/aggregate/step_folder.h"

namespace varve::engine {
namespace {

using ValuesByLabels = absl::flat_hash_map<Fingerprint, std::span<const double>, Fingerprint::Hash>;

bool FixedLabelsDiffer(const Aggregate& a, const Aggregate& b) {
  return std::ranges::any_of(a.labels, [&](const auto& label) {
    const auto other = b.labels.find(label.first);
    return other != b.labels.end() && other->second != label.second;
  });
}

std::string Explain(const Series& series) {
  std::string labels;
  for (const Label& tag : VisibleTags(series.tags)) {
    labels += fmt::format("{}{}={:?}", labels.empty() ? "" : ", ", tag.name, tag.value);
  }
  return fmt::format(
      "its series {}{{{}}} collides with that of an earlier aggregate of the same name, which is "
      "read instead; tell them apart by a label",
      series.metric->name.value, labels);
}

Result<std::optional<Collision>> FindWith(const Shelf& shelf, const AggregateRecord& other,
                                          StepGrid steps, const ValuesByLabels& own) {
  const Selector selector = OwnedBy(other.id);
  VARVE_ASSIGN(const auto stored, shelf.steps->Select({&selector, 1}, {steps.range()}));
  const std::unique_ptr<SeriesReader> reader = stored->NewReader(SIZE_MAX);
  const TimeRanges readable = other.Readable();
  for (size_t i = 0; i < stored->series().size(); ++i) {
    const auto found = own.find(VisibleTags(stored->series()[i].tags).fingerprint());
    if (found == own.end()) continue;
    VARVE_ASSIGN(const NumericSamples samples, reader->ReadNumbers(i, steps.range()));
    for (size_t sample = samples.size(); sample-- > 0;) {
      const Timestamp time = samples.times[sample];
      const size_t step = StepGrid::In({steps.first, time}, steps.stride_ns).count - 1;
      if (steps.time(step) == time && readable.Contains(time) &&
          !IsStaleMarker(found->second[step])) {
        return Collision{0, time, Explain(stored->series()[i])};
      }
    }
  }
  return std::nullopt;
}

}  // namespace

Result<std::vector<Collision>> FindCollisions(const Shelf& shelf, size_t index, StepGrid steps,
                                              const Formula::Outcome& outcome) {
  std::vector<Collision> collisions;
  if (!shelf.steps || outcome.series.empty()) return collisions;
  const Aggregate& aggregate = *(*shelf.ledger)[index].aggregate;
  ValuesByLabels own;
  for (const size_t namesake : shelf.ledger->roster->WithName(aggregate.name)) {
    const AggregateRecord& other = (*shelf.ledger)[namesake];
    if (namesake == index || other.retired || FixedLabelsDiffer(aggregate, *other.aggregate)) {
      continue;
    }
    if (own.empty()) {
      for (const auto& [tags, values] : outcome.series)
        own[VisibleTags(tags).fingerprint()] = values;
    }
    VARVE_ASSIGN(std::optional<Collision> collision, FindWith(shelf, other, steps, own));
    if (!collision) continue;
    collision->loser = std::max(index, namesake);
    collisions.push_back(*std::move(collision));
  }
  return collisions;
}

}  // namespace varve::engine
