#include "engine/retention/stage.h"

#include <algorithm>

namespace varve::engine {

Stage Stage::Of(int64_t age_ns, int64_t width_ns, bool expires) {
  constexpr int64_t kQuantaPerAge = 20;
  const int64_t quantum_ns = std::max(width_ns, FloorTo(age_ns / kQuantaPerAge, width_ns));
  return {age_ns, expires ? 0 : width_ns, quantum_ns};
}

TimeRange Stage::Due(Timestamp now) const {
  return {kMinTimestamp, FloorTo(Saturate(WideTime{now} - age_ns), quantum_ns)};
}

Timestamp Stage::DueAt(Timestamp time) const {
  return Saturate(WideTime{CeilTo(time, quantum_ns)} + age_ns);
}

std::vector<Stage> StagesOf(const Policy& policy) {
  std::vector<Stage> stages;
  Tier level{kNanosPerSecond, policy.raw_ns};
  for (size_t next = 0; level.keep_ns != kForever; level = policy.tiers[next++]) {
    const bool expires = next == policy.tiers.size();
    const int64_t width = expires ? level.every_ns : policy.tiers[next].every_ns;
    stages.insert(stages.begin(), Stage::Of(level.keep_ns, width, expires));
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
