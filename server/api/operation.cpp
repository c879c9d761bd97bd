// What an operator, or another node, asks of the server.

#include "server/api/endpoints.h"
#include "server/cluster/membership.h"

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

// It is not admitted as a read, since two nodes whose queries wait for each other would never end.
Status AnswerPeer(Call& call) {
  constexpr size_t kMaxQuestionBytes = 8 << 20;
  const Membership* membership = call.services.membership;
  if (membership == nullptr) return {StatusCode::kInvalid, "this server has no [bucket] section"};
  Body question(call.exchange, call.services.bodies, kMaxQuestionBytes);
  VARVE_TRY(question.Read());
  VARVE_ASSIGN(const std::string answer, membership->node->Answer(question.view()));
  return call.exchange.Reply(HttpStatus::kOk, "application/octet-stream", answer);
}

}  // namespace varve::server::endpoint
