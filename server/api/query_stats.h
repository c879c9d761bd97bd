#pragma once

#include <chrono>
#include <string>

#include "engine/snapshot.h"

namespace varve::server {

struct QueryTimes {
  std::chrono::duration<double> total{};   // From the request until the answer.
  std::chrono::duration<double> queued{};  // The part of it that was spent waiting for room.
};

// The JSON of "stats" in the answer to a query.
std::string FormatQueryStats(const QueryTimes& times, const engine::ReadAccount& account);

}  // namespace varve::server
