// What an operator asks of the server.

#include "server/api/endpoints.h"

namespace varve::server::endpoint {

// No endpoint runs before the database is open.
Status Ready(Call& call) {
  return call.exchange.Reply(HttpStatus::kOk, kPlainTextType, "Varve is ready.\n");
}

Status Compact(Call& call) {
  VARVE_TRY(call.database.Compact());
  return call.exchange.Reply(HttpStatus::kNoContent);
}

Status Reload(Call& call) {
  VARVE_TRY(call.services.config.Reload());
  return call.exchange.Reply(HttpStatus::kOk, kPlainTextType, "The configuration is reloaded.\n");
}

}  // namespace varve::server::endpoint
