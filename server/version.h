#pragma once

#include <string_view>

namespace varve::server {

// The build defines it, from the project's version.
inline constexpr std::string_view kVersion = VARVE_VERSION;

}  // namespace varve::server
