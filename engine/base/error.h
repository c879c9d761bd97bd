#pragma once

#include <fmt/core.h>

#include "engine/base/status.h"

namespace varve {

// A failure with a formatted message.
template <typename... Args>
[[gnu::cold]] Status Error(StatusCode code, fmt::format_string<Args...> format, Args&&... args) {
  return {code, fmt::format(format, std::forward<Args>(args)...)};
}

}  // namespace varve
