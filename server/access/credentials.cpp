#include "server/access/credentials.h"

#include <absl/strings/escaping.h>

#include <string>
#include <vector>

#include "server/http/text.h"
#include "server/http/url.h"

namespace varve::server {
namespace {

struct Offer {
  std::string secret;
  bool is_basic = false;
};

// Empty unless `text` is "user:password".
std::string PasswordIn(std::string_view text) {
  TakeUntil(text, ':');
  return std::string(text);
}

std::vector<Offer> OffersOfHeader(std::string_view header) {
  const std::string_view scheme = TakeUntil(header, ' ');
  const std::string_view text = Trim(header);
  if (EqualsIgnoringCase(scheme, "Bearer") || EqualsIgnoringCase(scheme, "Token")) {
    return {{std::string(text)}, {PasswordIn(text)}};
  }
  std::string decoded;
  if (EqualsIgnoringCase(scheme, "Basic") &&
      absl::Base64Unescape({text.data(), text.size()}, &decoded)) {
    return {{PasswordIn(decoded), true}};
  }
  return {};
}

// Decodes no other parameter, so that a fault in one is not taken for a missing token.
std::string PasswordOfUrl(std::string_view query) {
  while (!query.empty()) {
    const std::string_view pair = TakeUntil(query, '&');
    if (!pair.starts_with("p=")) continue;
    Parameters password;
    return password.Add(pair).ok() ? std::string(password.Get("p")) : "";
  }
  return "";
}

}  // namespace

Caller Authenticate(const Request& request, std::span<const Token> tokens) {
  if (tokens.empty()) return {};
  std::vector<Offer> offers = OffersOfHeader(request.header("Authorization"));
  offers.push_back({PasswordOfUrl(request.query)});
  Caller caller;
  for (const Offer& offer : offers) {
    if (offer.secret.empty()) continue;
    caller.offered_secret = true;
    if (const Token* token = FindToken(tokens, offer.secret)) return {token, true, !offer.is_basic};
  }
  return caller;
}

}  // namespace varve::server
