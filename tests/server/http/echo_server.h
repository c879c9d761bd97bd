#pragma once

#include <atomic>
#include <string>

#include "server/http/body.h"
#include "tests/server/client.h"
#include "tests/server/running_server.h"

namespace varve::server::test {

// Replies with the request's body, or with the cause if it cannot be read. Some paths do more:
//   /stream   sends the body in two parts    /abandon  sends one part and gives up
//   /ignore   leaves the body unread         /wait     replies once CheckClient fails
class EchoServer final : public Handler {
 public:
  static constexpr size_t kMaxBodyBytes = size_t{4} << 20;
  static constexpr size_t kSmallBytes = size_t{256} << 10;

  explicit EchoServer(const HttpOptions& options = {}, size_t budget_bytes = 4 * kMaxBodyBytes)
      : space{MemoryBudget(budget_bytes, kSmallBytes),
              MemoryBudget(budget_bytes, kMaxBodyBytes / 2), huge, BufferPool(kMaxBodyBytes)},
        server(*this, options) {}

  void Handle(Exchange& exchange) override {
    const Status status = Answer(exchange);
    if (status.ok() || exchange.reply_started()) return;
    last_failure = status.code();
    Refuse(exchange,
           status.code() == StatusCode::kLimit         ? HttpStatus::kContentTooLarge
           : status.code() == StatusCode::kUnavailable ? HttpStatus::kUnavailable
                                                       : HttpStatus::kBadRequest,
           status.message());
  }

  void Refuse(Exchange& exchange, HttpStatus status, std::string_view cause) override {
    static_cast<void>(exchange.Reply(status, kPlainTextType, cause));
  }

  HttpStatistics& statistics() override { return counts; }
  ThreadPool& threads() override { return pool; }

  uint16_t port() const { return server.port(); }

  MemoryBudget huge{0, 4 * kMaxBodyBytes};
  BodySpace space;
  HttpStatistics counts;
  ThreadPool pool{3};
  std::atomic<bool> waiting = false;
  std::atomic<StatusCode> last_failure = StatusCode::kOk;
  RunningServer server;

 private:
  Status Answer(Exchange& exchange) {
    const std::string& path = exchange.request().path;
    if (path == "/ignore") return exchange.Reply(HttpStatus::kNoContent);
    if (path == "/wait") {
      waiting = true;
      Eventually([&] { return !exchange.CheckClient().ok(); });
      return exchange.CheckClient();
    }
    Body body(exchange, space, kMaxBodyBytes);
    VARVE_TRY(body.Read());
    if (path == "/") return exchange.Reply(HttpStatus::kOk, kPlainTextType, body.view());
    const std::string_view first = body.view().substr(0, body.view().size() / 2);
    const std::string_view second = body.view().substr(first.size());
    VARVE_TRY(exchange.Send({&first, 1}));
    return path == "/abandon" ? Status() : exchange.Finish({&second, 1});
  }
};

// Text that packs a little, and differs from one seed to another.
inline std::string Text(size_t bytes, uint32_t seed = 1) {
  std::string text;
  for (uint32_t state = seed; text.size() < bytes; state = state * 1664525 + 1013904223) {
    text += std::to_string(state);
  }
  return text.substr(0, bytes);
}

}  // namespace varve::server::test
