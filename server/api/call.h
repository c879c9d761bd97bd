#pragma once

#include <string_view>

#include "engine/database.h"
#include "server/access/token.h"
#include "server/api/services.h"
#include "server/http/exchange.h"
#include "server/http/url.h"

namespace varve::server {

// One request, as its endpoint sees it.
struct Call {
  Exchange& exchange;
  Services& services;
  const Grant& grant;
  // Confined to the grant's match, if it has one.
  engine::Database& database;
  // From the URL and, unless the body is data to store, from a form.
  Parameters parameters;
  // What stands for the * in the route's path.
  std::string_view wildcard;
  // Whether there was a body where only a form would have been read.
  bool body_ignored = false;
};

}  // namespace varve::server
