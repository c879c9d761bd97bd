#pragma once

#include <utility>

#include "server/api/call.h"
#include "server/json/document.h"

namespace varve::server {

// Sends a small success of Prometheus's API.
inline Status SendData(Call& call, json::Document data) {
  return call.exchange.Reply(HttpStatus::kOk, kJsonType,
                             json::Dump({{"status", "success"}, {"data", std::move(data)}}));
}

}  // namespace varve::server
