#pragma once

#include "server/config/live_config.h"
#include "server/json/document.h"

namespace varve::server {

// The inputs that aggregates keep from expiring or being downsampled, as the status API lists them.
json::Document DescribeHolds(const AggregateReport& report);

}  // namespace varve::server
