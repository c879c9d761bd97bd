#include "server/api/browser_guard.h"

#include "engine/base/error.h"
#include "server/http/text.h"
#include "server/protocol/text.h"

namespace varve::server {
namespace {

bool IsLocalHost(std::string_view authority) {
  if (authority.starts_with('[')) return true;
  const std::string_view name = Trim(TakeUntil(authority, ':'), ".");
  const size_t dot = name.rfind('.');
  if (dot == std::string_view::npos) return true;
  // No top-level domain is a number, and the other two are reserved.
  const std::string_view ending = name.substr(dot + 1);
  return ParseInteger<uint8_t>(ending) || EqualsIgnoringCase(ending, "localhost") ||
         EqualsIgnoringCase(ending, "internal");
}

bool IsCrossOrigin(const Request& request) {
  // Browsers send this where they can, and it stays true through a proxy that rewrites Host.
  if (const std::string_view site = request.header("Sec-Fetch-Site"); !site.empty()) {
    const bool follows_link =
        request.method == "GET" && request.header("Sec-Fetch-Dest") == "document";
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
                 "a server on loopback does not answer to the host name {}: use localhost or an IP "
                 "address, and let a proxy send that as Host",
                 Quoted(host));
  }
  if (!IsCrossOrigin(request)) return {};
  return {StatusCode::kInvalid, "requests made by a web page from another origin are refused"};
}

}  // namespace varve::server
