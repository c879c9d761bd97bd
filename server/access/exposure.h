#pragma once

#include <cstdint>
#include <span>

#include "engine/base/status.h"
#include "server/access/token.h"

namespace varve::server {

// Who could use a server if it had no tokens. Tokens that it has are always enforced.
enum class Exposure : uint8_t {
  kLoopback,  // This machine.
  kNetwork,   // Strangers, so it must have one.
  kIntended,  // Whoever reaches it, as --no-auth allows.
};

// Fails with kInvalid if strangers could use the server, and shows how to make a token.
Status CheckExposure(Exposure exposure, std::span<const Token> tokens);

}  // namespace varve::server
