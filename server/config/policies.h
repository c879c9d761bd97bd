#pragma once

#include "engine/base/status.h"
#include "server/config/config.h"
#include "server/config/setting.h"

namespace varve::server {

// Adds the [[policy]] tables of `list` to `config`, with their lookback rules and warnings.
Status ReadPolicies(const Setting& list, Config& config);

}  // namespace varve::server
