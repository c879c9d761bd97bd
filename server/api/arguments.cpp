#include "server/api/arguments.h"

#include <absl/time/time.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <string>

#include "engine/base/error.h"
#include "server/http/text.h"
#include "server/protocol/text.h"

namespace varve::server {
namespace {

// Nanoseconds, with room beyond the range of a Timestamp.
using WideNanos = __int128;

int64_t Clamp(WideNanos nanos) {
  return std::clamp<WideNanos>(nanos, kMinTimestamp, kMaxTimestamp);
}

std::optional<WideNanos> ParseSeconds(std::string_view text) {
  constexpr double kBeyondRange = 1e10;
  TakePrefix(text, "+");
  double seconds = 0;
  const char* const end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, seconds);
  if (error != std::errc() || stop != end || std::isnan(seconds)) return std::nullopt;

  // A double cannot hold both today's seconds and their nanoseconds, so the two are read apart.
  double whole = 0;
  double fraction = std::modf(std::min(std::abs(seconds), kBeyondRange), &whole);
  const size_t point = text.find('.');
  if (point != std::string_view::npos && text.find_first_of("eE") == std::string_view::npos) {
    const bool was_rounded_up = fraction == 0;
    std::from_chars(text.data() + point, end, fraction);
    if (was_rounded_up && fraction > 0.5) --whole;
  }
  const WideNanos size =
      WideNanos{std::llround(whole)} * kNanosPerSecond + std::llround(fraction * 1e9);
  return seconds < 0 ? -size : size;
}

WideNanos RoundTo(int64_t unit, WideNanos nanos) {
  return (nanos + (nanos < 0 ? -unit : unit) / 2) / unit * unit;
}

}  // namespace

Status BadArgument(std::string_view name, std::string_view cause) {
  return Error(StatusCode::kInvalid, "invalid parameter \"{}\": {}", name, cause);
}

std::optional<Timestamp> ParseTime(std::string_view text, int64_t unit_ns) {
  if (const auto nanos = ParseSeconds(text)) return Clamp(RoundTo(unit_ns, *nanos));
  absl::Time time;
  if (!absl::ParseTime(absl::RFC3339_full, std::string(text), &time, nullptr)) return std::nullopt;
  return absl::ToUnixNanos(time);
}

Result<Timestamp> TimeArgument(const Parameters& parameters, std::string_view name,
                               std::optional<Timestamp> fallback, int64_t unit_ns) {
  const std::string_view text = parameters.Get(name);
  if (text.empty() && fallback) return *fallback;
  if (const auto time = ParseTime(text, unit_ns)) return *time;
  return BadArgument(name, fmt::format("cannot parse {} to a valid timestamp: give Unix seconds or "
                                       "RFC 3339, such as 2024-05-01T12:00:00Z",
                                       Quoted(text)));
}

Result<TimeRange> RangeArgument(const Parameters& parameters, std::optional<TimeRange> fallback,
                                int64_t unit_ns) {
  const auto bound = [&](std::string_view name, Timestamp TimeRange::* member) {
    return TimeArgument(parameters, name,
                        fallback ? std::optional((*fallback).*member) : std::nullopt, unit_ns);
  };
  TimeRange range;
  VARVE_ASSIGN(range.first, bound("start", &TimeRange::first));
  VARVE_ASSIGN(range.last, bound("end", &TimeRange::last));
  if (range.empty()) return BadArgument("end", "end timestamp must not be before start time");
  return range;
}

Result<int64_t> DurationArgument(const Parameters& parameters, std::string_view name,
                                 std::optional<int64_t> fallback) {
  const std::string_view text = parameters.Get(name);
  if (text.empty() && fallback) return *fallback;
  if (const auto nanos = ParseSeconds(text)) return Clamp(*nanos);
  if (Result<int64_t> nanos = query::ParseDuration(text); nanos.ok()) return nanos;
  return BadArgument(
      name, fmt::format("cannot parse {} to a valid duration: give seconds, or units as in 1m30s",
                        Quoted(text)));
}

Result<size_t> LimitArgument(const Parameters& parameters, size_t fallback) {
  const std::string_view text = parameters.Get("limit");
  if (text.empty()) return fallback;
  if (const auto limit = ParseInteger<size_t>(text)) return *limit == 0 ? SIZE_MAX : *limit;
  return BadArgument("limit", fmt::format("{} is not a whole number, 0 or more", Quoted(text)));
}

Result<bool> FlagArgument(const Parameters& parameters, std::string_view name, bool fallback) {
  const std::string_view text = parameters.Get(name);
  if (text.empty()) return fallback;
  if (EqualsIgnoringCase(text, "true")) return true;
  if (EqualsIgnoringCase(text, "false")) return false;
  return BadArgument(name, fmt::format("{} is neither true nor false", Quoted(text)));
}

Result<std::vector<engine::Selector>> MatchArgument(const Parameters& parameters,
                                                    const query::Limits& limits) {
  std::vector<engine::Selector> selectors;
  size_t bytes = 0;
  for (const std::string_view text : parameters.GetAll("match[]")) {
    Result<engine::Selector> selector = query::ParseSelector(text, limits);
    if (!selector.ok()) return BadArgument("match[]", selector.status().message());
    for (const engine::Matcher& matcher : *selector) bytes += matcher.memory_bytes();
    if (bytes > limits.max_parsed_bytes()) {
      return BadArgument("match[]", fmt::format("parsed, the selectors pass the limit of {} bytes",
                                                limits.max_parsed_bytes()));
    }
    selectors.push_back(*std::move(selector));
  }
  return selectors;
}

}  // namespace varve::server
