#include "server/access/exposure.h"

namespace varve::server {

Status CheckExposure(Exposure exposure, std::span<const Token> tokens) {
  if (exposure != Exposure::kNetwork || !tokens.empty()) return {};
  return {StatusCode::kInvalid,
          "the address to listen on is beyond loopback and there is no token, so anyone who "
          "reaches it could read, write and delete all data. Run `varve token`, and put the "
          "[[token]] that it prints in the file that --config names; or, if something else guards "
          "the port, start with --no-auth"};
}

}  // namespace varve::server
