#include "engine/retention/stage.h"

#include <algorithm>

namespace varve::engine {

TimeRange Stage::Due(Timestamp now) const {
  return {kMinTimestamp, FloorTo(Saturate(WideTime{now} - age_ns), quantum_ns)};
}

Timestamp Stage::DueAt(Timestamp time) const {
  return Saturate(WideTime{CeilTo(time, quantum_ns)} + age_ns);
}

std::vector<Stage> StagesOf(const Policy& policy) {
  constexpr int64_t kQuantaPerAge = 20;
  std::vector<Stage> stages;
  Tier level{kNanosPerSecond, policy.raw_ns};
  for (size_t next = 0; level.keep_ns != kForever; level = policy.tiers[next++]) {
    const bool expires = next == policy.tiers.size();
    const int64_t width = expires ? level.every_ns : policy.tiers[next].every_ns;
    const int64_t quantum = std::max(width, FloorTo(level.keep_ns / kQuantaPerAge, width));
    stages.insert(stages.begin(), {level.keep_ns, expires ? 0 : width, quantum});
    if (expires) break;
  }
  return stages;
}

Tombstone ScopeOf(std::span<const Policy> policies, size_t index, TimeRange range) {
  Tombstone scope{{policies[index].match}, {}, range};
  for (const Policy& earlier : policies.first(index)) scope.exceptions.push_back(earlier.match);
  return scope;
}

}  // namespace varve::engine
