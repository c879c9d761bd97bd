#pragma once

#include "engine/base/status.h"
#include "server/http/message.h"

namespace varve::server {

// Fails for a request that a web page from another origin may have made through its reader's
// browser. Such a page can also pose as this server, by pointing its own name at this machine;
// `local_hosts_only` stops that by refusing every host name that a stranger could own.
Status CheckOrigin(const Request& request, bool local_hosts_only);

}  // namespace varve::server
