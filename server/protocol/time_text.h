#pragma once

// Times and durations, spelled so that reading them back loses nothing.

#include <cstdint>
#include <string>

#include "compression/buffer.h"
#include "engine/base/time.h"

namespace varve::server {

// RFC 3339 in UTC, with a fraction only if there is one.
void AppendTime(Timestamp time, Bytes& out);
std::string FormatTime(Timestamp time);

// Unix seconds, with a fraction only if there is one.
std::string FormatSeconds(Timestamp time);

// As in "1h30m", or "forever". Requires: a positive number of whole milliseconds, or kForever.
std::string FormatDuration(int64_t duration_ns);

}  // namespace varve::server
