#pragma once

#include "server/access/exposure.h"
#include "server/config/config.h"
#include "server/config/setting.h"

namespace varve::server {

// Reads the [[token]] and [tls] tables of `root` into `config`, and loads the certificate. No
// message repeats a value that could be a secret in the wrong place.
Status ReadAccess(const Setting& root, Config& config);

// Fails with kInvalid if a server that runs on `running` must not change to `next`.
Status CheckAccessChange(const Config& running, const Config& next, Exposure exposure);

}  // namespace varve::server
