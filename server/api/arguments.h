#pragma once

// Reads typed parameters as Prometheus spells them. An empty one counts as absent, and then gives
// `fallback`, if there is one. Failures are kInvalid and name the parameter.

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "engine/base/status.h"
#include "engine/base/time.h"
#include "engine/model/matcher.h"
#include "query/query.h"
#include "server/http/url.h"

namespace varve::server {

Status BadArgument(std::string_view name, std::string_view cause);

// Seconds, rounded to a multiple of `unit_ns`, or RFC 3339. Clamped to the range of a Timestamp.
std::optional<Timestamp> ParseTime(std::string_view text, int64_t unit_ns);
Result<Timestamp> TimeArgument(const Parameters& parameters, std::string_view name,
                               std::optional<Timestamp> fallback, int64_t unit_ns = kNanosPerMilli);

// `start` and `end`, which must be in order.
Result<TimeRange> RangeArgument(const Parameters& parameters, std::optional<TimeRange> fallback,
                                int64_t unit_ns = kNanosPerMilli);

// Nanoseconds, from seconds or from a duration such as "1m30s".
Result<int64_t> DurationArgument(const Parameters& parameters, std::string_view name,
                                 std::optional<int64_t> fallback);

// `limit`, for which 0 means SIZE_MAX.
Result<size_t> LimitArgument(const Parameters& parameters, size_t fallback = SIZE_MAX);

Result<bool> FlagArgument(const Parameters& parameters, std::string_view name, bool fallback);

// Every `match[]`.
Result<std::vector<engine::Selector>> MatchArgument(const Parameters& parameters,
                                                    const query::Limits& limits);

}  // namespace varve::server
