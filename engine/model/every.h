#pragma once

// The bounds on a tier's `every`, which is the width of its buckets. Aggregates share the longest.

#include <cstdint>

#include "engine/base/time.h"

namespace varve::engine {

inline constexpr int64_t kShortestTierNs = kNanosPerSecond;
inline constexpr int64_t kLongestEveryNs = int64_t{365} * 86'400 * kNanosPerSecond;

}  // namespace varve::engine
