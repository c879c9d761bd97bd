#include "server/cluster/membership.h"

#include <algorithm>
#include <cstdlib>

#include "engine/base/error.h"
#include "server/http/text.h"
#include "server/protocol/text.h"

namespace varve::server {
namespace {

constexpr long kLongStallSeconds = 120;
constexpr size_t kShownBytes = 500;

Result<std::string> Variable(const char* name, std::string_view fallback = {}) {
  const char* const set = secure_getenv(name);
  const std::string_view value = Trim(set == nullptr ? "" : set);
  if (std::ranges::any_of(value, IsControl)) {
    return Error(StatusCode::kInvalid, "{} holds a control character", name);
  }
  return std::string(value.empty() ? fallback : value);
}

class HttpPeer final : public engine::Peer {
 public:
  HttpPeer(std::string url, const std::string& token, std::string ca_file)
      : url_(std::move(url)), client_({.ca_file = std::move(ca_file)}) {
    if (!token.empty()) headers_.push_back("Authorization: Bearer " + token);
  }

  std::string name() const override { return url_; }

  Result<std::string> Ask(std::string_view question, bool takes_long) override {
    HttpClient::Request request{"POST", url_ + std::string(kPeerPath), headers_, question};
    if (takes_long) request.stall_seconds = kLongStallSeconds;
    VARVE_ASSIGN(HttpClient::Response response, client_.Send(request));
    if (response.status == 200) return std::move(response.body);
    return Error(StatusCode::kUnavailable, "it answered {}: {}{}", response.status,
                 Excerpt(Trim(response.body), kShownBytes),
                 response.status == 401 ? "; put an admin token's secret in VARVE_TOKEN" : "");
  }

 private:
  const std::string url_;
  std::vector<std::string> headers_;
  HttpClient client_;
};

Result<std::shared_ptr<S3Store>> OpenStore(const BucketAddress& address) {
  HttpClient::Settings client;
  VARVE_ASSIGN(client.access_key, Variable("AWS_ACCESS_KEY_ID"));
  VARVE_ASSIGN(client.secret_key, Variable("AWS_SECRET_ACCESS_KEY"));
  if (client.access_key.empty() || client.secret_key.empty()) {
    return Status(StatusCode::kInvalid,
                  "[bucket] needs AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY in the environment");
  }
  VARVE_ASSIGN(client.region, Variable("AWS_DEFAULT_REGION", "us-east-1"));
  VARVE_ASSIGN(client.region, Variable("AWS_REGION", client.region));
  if (!address.region.empty()) client.region = address.region;
  VARVE_ASSIGN(client.ca_file, Variable("AWS_CA_BUNDLE"));
  VARVE_ASSIGN(std::string session_token, Variable("AWS_SESSION_TOKEN"));
  return std::make_shared<S3Store>(address, std::move(client), std::move(session_token));
}

}  // namespace

Result<Membership> Membership::Open(const engine::Options& options,
                                    const BucketSettings& settings) {
  Membership membership;
  VARVE_ASSIGN(membership.store, OpenStore(settings.address));
  engine::NodeOptions node{.name = settings.node,
                           .roles = settings.roles,
                           .cache_bytes = settings.cache_bytes,
                           .store = membership.store,
                           .upload_every = settings.upload_every};
  VARVE_ASSIGN(const std::string token, Variable("VARVE_TOKEN"));
  VARVE_ASSIGN(const std::string ca_file, Variable("VARVE_CA_FILE"));
  for (const std::string& url : settings.peers) {
    node.peers.push_back(std::make_shared<HttpPeer>(url, token, ca_file));
  }
  VARVE_ASSIGN(membership.node, engine::Node::Open(options, node));
  return membership;
}

}  // namespace varve::server
