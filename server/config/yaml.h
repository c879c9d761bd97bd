#pragma once

// Reads YAML into the tree that holds TOML too. Only this module knows YAML's syntax.

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "engine/base/status.h"
#include "server/config/setting.h"

namespace varve::server {

// Several times the largest rule sets, and eight times what a Kubernetes ConfigMap holds.
inline constexpr size_t kMaxYamlBytes = size_t{8} << 20;

// The first document, and any others that are not empty. Every scalar is text as it was written,
// and null is kOther. Aliases and merge keys are resolved. `file` must outlive the result. Fails
// with kInvalid, and a message that starts with the file and any line.
Result<std::vector<Setting>> ParseYaml(const std::string& yaml, std::string_view file);

}  // namespace varve::server
