#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "engine/model/matcher.h"

namespace varve::engine {

inline constexpr int64_t kForever = INT64_MAX;

struct Tier {
  int64_t every_ns;
  int64_t keep_ns;

  bool operator==(const Tier&) const = default;
};

// How long some series are kept, by the age of each sample. Each tier's `every_ns` is a larger
// multiple of the one before, and it is kept no less long than the level before.
struct Policy {
  Selector match;
  int64_t raw_ns = kForever;
  std::vector<Tier> tiers;

  int64_t longest_ns() const { return tiers.empty() ? raw_ns : tiers.back().keep_ns; }
  bool operator==(const Policy&) const = default;
};

struct Retention {
  // The first that matches a series is its policy. A series that matches none is kept forever.
  std::vector<Policy> policies;
  // Writes are refused while the log and the chunks take this much.
  uint64_t max_disk_bytes = UINT64_MAX;
};

// The index of a series' policy, or the number of policies if it has none.
inline size_t PolicyOf(std::span<const Policy> policies, const Metric& metric, Tags tags) {
  size_t index = 0;
  while (index < policies.size() && !Satisfies(policies[index].match, metric, tags)) ++index;
  return index;
}

}  // namespace varve::engine
