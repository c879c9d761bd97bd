#pragma once

// Serves the explore page. Its files hold no data, so they need no token and no open database.

#include "engine/base/status.h"
#include "server/http/exchange.h"
#include "server/page/files.h"

namespace varve::server {

// Null unless `request` is a GET or HEAD of one of the page's files.
const PageFile* FindPageFile(const Request& request);

Status SendPageFile(Exchange& exchange, const PageFile& file);

}  // namespace varve::server
