#pragma once

#include <fmt/core.h>

#include "engine/base/status.h"

namespace varve {

// A failure with a formatted message.
template <typename... Args>
[[gnu::cold]] Status Error(StatusCode code, fmt::format_string<Args...> format, Args&&... args) {
  return {code, fmt::format(format, std::forward<Args>(args)...)};
}

// The one way in which damage to stored bytes is reported.
inline Status Damage(std::string_view path, uint64_t offset, std::string_view cause) {
  return Error(StatusCode::kCorruption, "{} is damaged at offset {}: {}", path, offset, cause);
}

}  // namespace varve
