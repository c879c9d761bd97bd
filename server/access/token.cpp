#include "server/access/token.h"

#include <openssl/crypto.h>
#include <openssl/sha.h>

#include <algorithm>
#include <new>

#include "engine/base/error.h"

namespace varve::server {

std::optional<Permission> ParsePermission(std::string_view name) {
  const auto* const found = std::ranges::find(kPermissionNames, name);
  if (found == kPermissionNames.end()) return std::nullopt;
  return static_cast<Permission>(1 << (found - kPermissionNames.begin()));
}

std::string SpellPermissions(uint8_t permissions, std::string_view separator) {
  std::string text;
  for (size_t bit = 0; bit < kPermissionNames.size(); ++bit) {
    if ((permissions >> bit & 1) == 0) continue;
    text += fmt::format("{}\"{}\"", text.empty() ? "" : separator, kPermissionNames[bit]);
  }
  return text;
}

Status Grant::Check(Need need) const {
  if (!need.is_open() && (can & need.any_of) == 0) {
    return Error(StatusCode::kInvalid, "this needs a token that can {}",
                 SpellPermissions(need.any_of, " or "));
  }
  if (need.reach == Need::kOwnSeries || !confined()) return {};
  return {StatusCode::kInvalid,
          "this concerns the whole server, so it needs a token without a match"};
}

const engine::Matcher* Grant::Objection(std::string_view name, std::string_view value) const {
  const auto found = std::ranges::find_if(match, [&](const engine::Matcher& matcher) {
    return matcher.name() == name && !matcher.Matches(value);
  });
  return found == match.end() ? nullptr : &*found;
}

Digest Sha256(std::string_view secret) {
  Digest digest;
  const auto* const bytes = reinterpret_cast<const uint8_t*>(secret.data());
  if (SHA256(bytes, secret.size(), digest.data()) == nullptr) throw std::bad_alloc();
  return digest;
}

const Token* FindToken(std::span<const Token> tokens, std::string_view secret) {
  const Digest digest = Sha256(secret);
  const Token* found = nullptr;
  for (const Token& token : tokens) {
    if (CRYPTO_memcmp(token.sha256.data(), digest.data(), digest.size()) == 0) found = &token;
  }
  return found;
}

}  // namespace varve::server
