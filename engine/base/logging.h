#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <string_view>

namespace varve {

enum class Severity : uint8_t { kInfo, kWarning, kError };

// Writes one line to standard error. Quote users' text with {:?}, so that it stays one line.
void LogLine(Severity severity, std::string_view line);

template <typename... Args>
void Log(Severity severity, fmt::format_string<Args...> format, Args&&... args) {
  LogLine(severity, fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace varve
