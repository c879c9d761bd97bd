#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <thread>
#include <utility>

#include "server/http/http_server.h"

namespace varve::server::test {

// An HTTP server on a free port of loopback.
class RunningServer {
 public:
  explicit RunningServer(Handler& handler, const HttpOptions& options = {}) {
    Socket listener = *Socket::Listen({"127.0.0.1", 0});
    port_ = listener.LocalAddress().port;
    server_.emplace(std::move(listener), options, handler);
  }

  uint16_t port() const { return port_; }
  void Stop() { server_.reset(); }

 private:
  uint16_t port_;
  std::optional<HttpServer> server_;
};

// Waits for another thread to make `condition` true. False if that takes absurdly long.
template <typename Condition>
bool Eventually(const Condition& condition) {
  const auto deadline = SteadyClock::now() + std::chrono::minutes(1);
  while (!condition()) {
    if (SteadyClock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return true;
}

}  // namespace varve::server::test
