#pragma once

#include <span>

#include "server/access/token.h"
#include "server/http/message.h"

namespace varve::server {

// Who sent a request.
struct Caller {
  const Token* token = nullptr;
  bool offered_secret = false;
  // Whether it showed that it knows the token's secret. Basic credentials do not show that: a
  // browser adds those that it remembers to the requests of any page.
  bool knows_secret = false;
};

// Looks at the Authorization header, as Bearer, Token or Basic, and then at the URL's parameter
// `p`. User names are ignored.
Caller Authenticate(const Request& request, std::span<const Token> tokens);

}  // namespace varve::server
