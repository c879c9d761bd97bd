#include "engine/write/resolved_batch.h"

#include <algorithm>

namespace varve::engine {

void ResolvedBatch::Refuse(uint32_t point, std::string_view cause) {
  ++points_refused;
  const auto place =
      std::ranges::upper_bound(first_refusals, point, {}, &WriteOutcome::Refusal::origin);
  if (place - first_refusals.begin() == WriteOutcome::kMaxRefusalsListed) return;
  first_refusals.insert(place, {point, std::string(cause)});
  first_refusals.resize(std::min(first_refusals.size(), WriteOutcome::kMaxRefusalsListed));
}

WriteOutcome ResolvedBatch::Outcome(const WriteBatch& batch, OnRefusal on_refusal) const {
  const bool stored = points_refused == 0 || on_refusal == OnRefusal::kStoreTheRest;
  WriteOutcome outcome{stored ? batch.points.size() - points_refused : 0, points_refused,
                       first_refusals};
  if (stored) outcome.samples_stored = entries.words.size();
  for (WriteOutcome::Refusal& refusal : outcome.refusals) {
    refusal.origin = batch.points[refusal.origin].origin;
  }
  return outcome;
}

}  // namespace varve::engine
