#pragma once

#include <string>

#include "engine/base/status.h"

namespace varve::server {

// `varve check --config`: prints what the file means, and its warnings. Fails as a start would.
Status CheckConfig(const std::string& path);

}  // namespace varve::server
