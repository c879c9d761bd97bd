#include "server/api/browser_guard.h"

#include "engine/base/error.h"
#include "server/http/text.h"
#include "server/protocol/text.h"

namespace varve::server {
namespace {

// Any other name, even one without a dot, means what some name server on the way says it does.
bool IsLocalHost(std::string_view authority) {
  if (authority.empty() || authority.starts_with('[')) return true;
  const std::string_view name = Trim(TakeUntil(authority, ':'), ".");
  const std::string_view ending = name.substr(name.rfind('.') + 1);
  // To a browser, whatever ends in a number is an address.
  return ParseInteger<uint8_t>(ending) || EqualsIgnoringCase(ending, "localhost") ||
         EqualsIgnoringCase(name, "host.docker.internal");
}

bool IsCrossOrigin(const Request& request) {
  // Browsers send this where they can, and it stays true through a proxy that rewrites Host.
  if (const std::string_view site = request.header("Sec-Fetch-Site"); !site.empty()) {
    // A link shows its reply to the reader alone, and only at /query can it change anything.
    const bool follows_link = request.method == "GET" && request.path != "/query" &&
                              request.header("Sec-Fetch-Dest") == "document";
    return site != "same-origin" && site != "none" && !follows_link;
  }
  std::string_view origin = request.header("Origin");
  if (origin.empty()) return false;
  const bool is_web = TakePrefix(origin, "http://") || TakePrefix(origin, "https://");
  return !is_web || !EqualsIgnoringCase(origin, request.header("Host"));
}

}  // namespace

Status CheckOrigin(const Request& request, bool local_hosts_only) {
  if (const std::string_view host = request.header("Host");
      local_hosts_only && !IsLocalHost(host)) {
    return Error(StatusCode::kInvalid,
                 "a server without tokens does not answer to the host name {}: use localhost or an "
                 "IP address, configure a token, or start it with --no-auth",
                 Quoted(host));
  }
  if (!IsCrossOrigin(request)) return {};
  return {StatusCode::kInvalid, "requests made by a web page from another origin are refused"};
}

}  // namespace varve::server
