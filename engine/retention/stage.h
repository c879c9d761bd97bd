#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "engine/erase/tombstone.h"
#include "engine/model/policy.h"

namespace varve::engine {

// One step in the life of a policy's data: at some age it goes into a tier, or expires.
struct Stage {
  // For data that is in, or goes into, buckets of `width_ns`.
  static Stage Of(int64_t age_ns, int64_t width_ns, bool expires);

  bool expires() const { return tier_ns == 0; }
  // What is due at `now`: all up to a time that moves in whole quanta.
  TimeRange Due(Timestamp now) const;
  // When a sample of `time` becomes due.
  Timestamp DueAt(Timestamp time) const;

  int64_t age_ns;
  int64_t tier_ns;
  // A twentieth of the age, in whole buckets. So data stays less than a tenth longer than it must,
  // and leaves in batches.
  int64_t quantum_ns;
};

// The last in life comes first. A level that is kept forever has no stage after it.
std::vector<Stage> StagesOf(const Policy& policy);

// Names the series of one policy, in `range`.
Tombstone ScopeOf(std::span<const Policy> policies, size_t index, TimeRange range);

}  // namespace varve::engine
