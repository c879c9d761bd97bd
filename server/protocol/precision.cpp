#include "server/protocol/precision.h"

#include <algorithm>
#include <array>

#include "engine/base/error.h"
#include "server/protocol/text.h"

namespace varve::server {

Result<Precision> ParsePrecision(std::string_view text, WriteApi api) {
  using enum Precision;
  using Spelling = std::pair<std::string_view, Precision>;
  // No spelling means different things to two APIs, so each takes them all.
  static constexpr auto kSpellings = std::to_array<Spelling>({
      {"n", kNanosecond},
      {"ns", kNanosecond},
      {"nanosecond", kNanosecond},
      {"u", kMicrosecond},
      {"us", kMicrosecond},
      {"microsecond", kMicrosecond},
      {"ms", kMillisecond},
      {"millisecond", kMillisecond},
      {"s", kSecond},
      {"second", kSecond},
      {"m", kMinute},
      {"h", kHour},
      {"auto", kAuto},
  });
  if (text.empty()) return api == WriteApi::kV3 ? kAuto : kNanosecond;
  const auto* const found = std::ranges::find(kSpellings, text, &Spelling::first);
  if (found != kSpellings.end()) return found->second;
  return Error(StatusCode::kInvalid, "unknown precision {}: use ns, us, ms, s, m, h or auto",
               Quoted(text));
}

}  // namespace varve::server
