#include "server/config/access.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "server/config/match.h"
#include "server/config/sections.h"
#include "server/http/text.h"

namespace varve::server {
namespace {

std::optional<Digest> ParseDigest(std::string_view hex) {
  Digest digest;
  if (hex.size() != 2 * digest.size()) return std::nullopt;
  for (size_t i = 0; i < digest.size(); ++i) {
    const auto byte = ParseInteger<uint8_t>(hex.substr(2 * i, 2), 16);
    if (!byte) return std::nullopt;
    digest[i] = *byte;
  }
  return digest;
}

Result<Digest> ReadDigest(const Setting& setting, std::span<const Token> earlier) {
  const std::optional<Digest> digest = ParseDigest(setting.text);
  if (!digest) {
    return setting.Fail(
        "sha256 must be 64 hexadecimal digits in quotes, the hash of the secret and not the secret "
        "itself: `varve token` makes both");
  }
  // What a script leaves if its variable was not set.
  if (digest == Sha256("") || digest == Sha256("\n")) {
    return setting.Fail("sha256 is the hash of an empty secret: `varve token` makes a good one");
  }
  const auto twin = std::ranges::find(earlier, *digest, &Token::sha256);
  if (twin == earlier.end()) return *digest;
  return setting.Fail(fmt::format(
      "the token at line {} has the same sha256: give each a secret of its own", twin->line));
}

Result<uint8_t> ReadPermissions(const Setting& list) {
  constexpr std::string_view kAdvice =
      R"(can must list some of "read", "write" and "admin", as in can = ["read", "write"])";
  if (list.kind != Setting::kList || list.parts.empty()) return list.Fail(kAdvice);
  uint8_t can = 0;
  for (const Setting& item : list.parts) {
    const std::optional<Permission> permission = ParsePermission(item.text);
    if (!permission) return item.Fail(kAdvice);
    can |= *permission;
  }
  return can;
}

Result<Token> ReadToken(const Setting& table, std::span<const Token> earlier) {
  VARVE_TRY(CheckKeys(table, kTokenSection));
  const Setting* sha256 = table.Find("sha256");
  const Setting* can = table.Find("can");
  if (sha256 == nullptr || can == nullptr) {
    return table.Fail("a token needs both sha256 and can: `varve token` prints one to paste");
  }
  Token token{.line = table.line};
  VARVE_ASSIGN(token.sha256, ReadDigest(*sha256, earlier));
  VARVE_ASSIGN(token.grant.can, ReadPermissions(*can));
  if (const Setting* match = table.Find("match")) {
    VARVE_ASSIGN(token.grant.match, ReadMatch(*match));
    token.grant.match_text = match->text;
  }
  return token;
}

Status ReadTls(const Setting& table, Config& config) {
  if (table.kind != Setting::kTable) {
    return table.Fail("tls must be a table: write [tls], with one bracket, above its keys");
  }
  VARVE_TRY(CheckKeys(table, kTlsSection));
  const auto path_of = [&](std::string_view key) -> Result<std::string> {
    const Setting* setting = table.Find(key);
    if (setting == nullptr) return table.Fail("[tls] needs both cert_file and key_file");
    VARVE_ASSIGN(const std::string_view path, setting->Text(R"("tls/varve.pem")"));
    // Such as the key itself, which must not reach the log.
    if (path.contains("-----")) {
      return setting->Fail(fmt::format("{} must name a file, and not hold its content", key));
    }
    return (std::filesystem::path(config.path).parent_path() / path).string();
  };
  VARVE_ASSIGN(const std::string cert_path, path_of("cert_file"));
  VARVE_ASSIGN(const std::string key_path, path_of("key_file"));
  const Result<Certificate> certificate = Certificate::Load(cert_path, key_path);
  if (!certificate.ok()) return table.Fail(certificate.status().message());
  // No error, or an old certificate would keep a token from being revoked.
  if (certificate->HasExpired()) {
    config.warnings.push_back(
        table.Remark(fmt::format("the certificate {:?} has expired: renew it", cert_path)));
  }
  config.certificate = *certificate;
  return {};
}

}  // namespace

Status ReadAccess(const Setting& root, Config& config) {
  if (const Setting* list = root.Find("token")) {
    VARVE_ASSIGN(const auto tables, list->Tables("[[token]], with two brackets, above each"));
    for (const Setting& table : tables) {
      VARVE_ASSIGN(Token token, ReadToken(table, config.tokens));
      config.tokens.push_back(std::move(token));
    }
  }
  const Setting* tls = root.Find("tls");
  return tls == nullptr ? Status() : ReadTls(*tls, config);
}

Status CheckAccessChange(const Config& running, const Config& next, Exposure exposure) {
  VARVE_TRY(CheckExposure(exposure, next.tokens));
  if (running.certificate.has_value() == next.certificate.has_value()) return {};
  return {StatusCode::kInvalid, "adding or removing [tls] takes a restart"};
}

}  // namespace varve::server
