#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/base/status.h"

namespace varve::server {

// The flags of `varve token`, as typed.
struct TokenFlags {
  std::vector<std::string> can = {"read", "write"};
  std::optional<std::string> match;
};

// Prints a new secret, and the [[token]] that lets it in. Stores nothing.
Status MakeToken(const TokenFlags& flags);

}  // namespace varve::server
