#pragma once

// Finds and reads the files that make up a configuration. Failures are kInvalid.

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "engine/base/status.h"

namespace varve::server {

// Stops one byte past `max_bytes`, by which the caller tells a file that is too long. `role` names
// the file in a failure, as in "the configuration".
Result<std::string> ReadStart(const std::string& path, size_t max_bytes, std::string_view role);

// The files that a shell pattern names, sorted. A relative one starts in the folder of the file
// `origin`. A path without a wildcard is given back whether or not it exists.
Result<std::vector<std::string>> FindFiles(const std::string& pattern, const std::string& origin);

}  // namespace varve::server
