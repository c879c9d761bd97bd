#pragma once

// Tokens and what they allow; docs/access.md describes them.

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "engine/base/status.h"
#include "engine/model/matcher.h"

namespace varve::server {

// Bits. None implies another.
enum Permission : uint8_t { kCanRead = 1, kCanWrite = 2, kCanAdmin = 4 };
// In the order of the bits.
inline constexpr auto kPermissionNames =
    std::to_array<std::string_view>({"read", "write", "admin"});

std::optional<Permission> ParsePermission(std::string_view name);
// As in `"read", "write"`.
std::string SpellPermissions(uint8_t permissions, std::string_view separator = ", ");

// What a request asks of its token. There is no default, so that every route must choose.
struct Need {
  // What reaches past the series of one `match` is closed to every token that has one.
  enum Reach : uint8_t { kOwnSeries, kWholeServer };

  constexpr Need(uint8_t permissions, Reach how_far) : any_of(permissions), reach(how_far) {}

  bool is_open() const { return any_of == 0; }

  uint8_t any_of;
  Reach reach;
};

namespace need {
inline constexpr Need kNothing(0, Need::kOwnSeries);
inline constexpr Need kRead(kCanRead, Need::kOwnSeries);
inline constexpr Need kWrite(kCanWrite, Need::kOwnSeries);
inline constexpr Need kReadOrWrite(kCanRead | kCanWrite, Need::kOwnSeries);
inline constexpr Need kAdmin(kCanAdmin, Need::kOwnSeries);
inline constexpr Need kReadAll(kCanRead, Need::kWholeServer);
inline constexpr Need kAdminAll(kCanAdmin, Need::kWholeServer);
}  // namespace need

// What a caller may do. The default is nothing.
struct Grant {
  // A failure says what is missing.
  Status Check(Need need) const;

  bool confined() const { return !match.empty(); }
  // The first matcher on the label `name` that `value` fails; null if there is none.
  const engine::Matcher* Objection(std::string_view name, std::string_view value) const;

  uint8_t can = 0;
  engine::Selector match;
  std::string match_text;  // As written.
};

using Digest = std::array<uint8_t, 32>;

Digest Sha256(std::string_view secret);

struct Token {
  Digest sha256{};
  Grant grant;
  size_t line = 0;  // In the configuration.
};

// Null if there is none. The time that it takes tells nothing of how near `secret` came.
const Token* FindToken(std::span<const Token> tokens, std::string_view secret);

}  // namespace varve::server
