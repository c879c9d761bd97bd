#pragma once

#include "engine/base/status.h"
#include "server/config/config.h"
#include "server/config/setting.h"

namespace varve::server {

// Adds the recording rules of the Prometheus rule files that the patterns of `list` name to the
// rules of `config`. Alerting rules become warnings.
Status ReadRuleFiles(const Setting& list, Config& config);

}  // namespace varve::server
