#pragma once

// PromQL as the command line shows it and takes it.

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "engine/base/status.h"
#include "engine/base/time.h"

namespace varve::client {

using Labels = std::map<std::string, std::string>;

// A selector that can be pasted into a query, as in cpu{host="a"} or {"disk.io", host="a"}.
std::string SpellSeries(const Labels& labels);

// Adds the line of `expression` that a parse error names, with a caret under the place. Any other
// failure stays as it is.
Status WithCaret(const Status& failure, std::string_view expression);

// --since, --start and --end, as they were typed.
struct SpanFlags {
  bool has_start() const { return !since.empty() || !start.empty(); }
  // A bound that was not given is that of `fallback`. --since counts back from --end, or from now.
  Result<TimeRange> Read(TimeRange fallback) const;

  std::string since;
  std::string start;
  std::string end;
};

// These read what the API does, and name the flag in a failure. A duration must be positive.
Result<Timestamp> TimeFlag(std::string_view flag, std::string_view text);
Result<int64_t> DurationFlag(std::string_view flag, std::string_view text);

}  // namespace varve::client
