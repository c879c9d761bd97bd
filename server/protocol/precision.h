#pragma once

#include <cstdint>
#include <string_view>

#include "engine/base/status.h"

namespace varve::server {

// The unit of line protocol's timestamps. kAuto goes line by line, by the number's size.
enum class Precision : uint8_t {
  kNanosecond,
  kMicrosecond,
  kMillisecond,
  kSecond,
  kMinute,
  kHour,
  kAuto,
};

// /write, /api/v2/write and /api/v3/write_lp.
enum class WriteApi : uint8_t { kV1, kV2, kV3 };

// Reads a `precision` parameter. Empty gives the API's default. Fails with kInvalid.
Result<Precision> ParsePrecision(std::string_view text, WriteApi api);

}  // namespace varve::server
