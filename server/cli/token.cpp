#include "server/cli/token.h"

#include <fmt/format.h>
#include <openssl/rand.h>

#include <algorithm>
#include <array>

#include "engine/base/error.h"
#include "server/access/token.h"
#include "server/config/match.h"
#include "server/protocol/text.h"

namespace varve::server {
namespace {

// It needs no escaping in a URL, a header or a shell, and its prefix gives it away in a leak.
Result<std::string> NewSecret() {
  std::array<uint8_t, 24> bytes{};
  if (RAND_bytes(bytes.data(), bytes.size()) != 1) {
    return Status(StatusCode::kIo, "the system has no random numbers to make a secret of");
  }
  return fmt::format("varve_{:02x}", fmt::join(bytes, ""));
}

// Single quotes leave a selector readable, but cannot hold everything.
std::string TomlString(std::string_view text) {
  const auto needs_escape = [](char byte) { return byte == '\'' || IsControl(byte); };
  if (std::ranges::none_of(text, needs_escape)) return fmt::format("'{}'", text);
  std::string quoted = "\"";
  for (const char byte : text) {
    if (byte == '"' || byte == '\\') quoted += '\\';
    quoted += IsControl(byte) ? fmt::format("\\u{:04x}", int{byte}) : std::string(1, byte);
  }
  return quoted + '"';
}

}  // namespace

Status MakeToken(const TokenFlags& flags) {
  uint8_t can = 0;
  for (const std::string& name : flags.can) {
    const std::optional<Permission> permission = ParsePermission(name);
    if (!permission) {
      return Error(StatusCode::kInvalid, "--can: {} is none of {}", Quoted(name),
                   fmt::join(kPermissionNames, ", "));
    }
    can |= *permission;
  }
  std::string match_line;
  if (flags.match) {
    if (const auto match = ParseMatch(*flags.match); !match.ok()) {
      return Error(StatusCode::kInvalid,
                   R"(--match: {}; write a PromQL selector, as in '{{db="telegraf"}}')",
                   match.status().message());
    }
    match_line = fmt::format("match = {}\n", TomlString(*flags.match));
  }
  VARVE_ASSIGN(const std::string secret, NewSecret());
  fmt::print(
      "Give this secret to the client. It cannot be shown again:\n\n{}\n\n"
      "Add this to the end of the configuration, and reload:\n\n"
      "[[token]]\nsha256 = \"{:02x}\"\ncan = [{}]\n{}",
      secret, fmt::join(Sha256(secret), ""), SpellPermissions(can), match_line);
  return {};
}

}  // namespace varve::server
