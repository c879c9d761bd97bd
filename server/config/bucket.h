#pragma once

#include "server/cluster/settings.h"
#include "server/config/setting.h"

namespace varve::server {

Result<BucketSettings> ReadBucket(const Setting& table);

}  // namespace varve::server
