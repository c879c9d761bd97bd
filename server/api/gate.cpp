#include "server/api/gate.h"

#include "server/api/browser_guard.h"

namespace varve::server {

Gate::Gate(const Request& request, std::shared_ptr<const Config> config, Exposure exposure)
    : request_(request),
      config_(std::move(config)),
      exposure_(exposure),
      caller_(Authenticate(request, config_->tokens)) {}

// A rebound host name gains a page no credentials, so with tokens any name will do.
Status Gate::CheckOrigin() const {
  if (caller_.knows_secret) return {};
  const bool local_hosts_only = config_->tokens.empty() && exposure_ != Exposure::kIntended;
  return server::CheckOrigin(request_, local_hosts_only);
}

Status Gate::Check(Need need) const {
  if (need.is_open() || knows_caller()) return grant().Check(need);
  return {StatusCode::kInvalid,
          caller_.offered_secret
              ? "the secret is not that of any token"
              : "a token is needed: send its secret as \"Authorization: Bearer SECRET\", or as the "
                "password"};
}

const Grant& Gate::grant() const {
  static const Grant kFullGrant = {.can = kCanRead | kCanWrite | kCanAdmin};
  static const Grant kNoGrant;
  if (caller_.token != nullptr) return caller_.token->grant;
  return config_->tokens.empty() ? kFullGrant : kNoGrant;
}

}  // namespace varve::server
