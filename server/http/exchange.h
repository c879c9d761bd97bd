#pragma once

#include <atomic>
#include <functional>
#include <optional>
#include <span>
#include <string_view>

#include "compression/buffer.h"
#include "engine/base/status.h"
#include "engine/base/thread_pool.h"
#include "server/http/connection.h"
#include "server/http/gzip_member.h"
#include "server/http/message.h"
#include "server/http/wire_format.h"

namespace varve::server {

// One request and its reply. For one thread at a time, except where noted. Calls fail as those of
// Connection do.
class Exchange {
 public:
  // `threads` help to compress a long reply.
  Exchange(Connection& connection, ThreadPool& threads)
      : connection_(connection), threads_(threads) {}

  // Comes first. Fails with kInvalid, with kLimit, or with kTimeout if the head is slow to arrive.
  Status ReceiveHead();
  const Request& request() const { return request_; }

  // The bytes of the body still to come; nothing if it comes in chunks.
  std::optional<uint64_t> body_remaining() const { return body_remaining_; }
  bool body_done() const;
  // Appends to `body` about `max_bytes` at most, waiting for no longer than a tick. Fails with
  // kInvalid if the body is malformed or cut off. Requires: !body_done().
  Status ReceiveBody(size_t max_bytes, Bytes& body);

  // May be changed until the reply has started.
  Response& response() { return response_; }
  bool reply_started() const { return state_ != State::kNotStarted; }

  // A reply is any number of Sends and then Finish, which alone gives it a Content-Length. One that
  // is left unfinished resets the connection, so that no client takes it for whole.
  Status Send(std::span<const std::string_view> pieces) { return Write(pieces, false); }
  Status Finish(std::span<const std::string_view> pieces) { return Write(pieces, true); }
  Status Reply(HttpStatus status, std::string_view content_type = {}, std::string_view body = {});

  // Whether the body, or the reply once it has started, has kept the server waiting for longer than
  // a good network would.
  bool client_is_slow() const;
  // While a reply waits for a slow client, this is called each tick. Its failure ends the reply.
  void set_on_slow_reader(std::function<Status()> check) { on_slow_reader_ = std::move(check); }

  // Fails if nobody will read the reply. Cheap enough to call often, from any thread.
  Status CheckClient() const;

  bool reply_finished() const { return state_ == State::kFinished; }
  // Whether another request may follow. Requires: reply_finished().
  bool keep_alive() const { return keep_alive_; }

 private:
  enum class State : uint8_t { kNotStarted, kStarted, kFinished };

  Status ReceivePlain(size_t max_bytes, Bytes& body);
  Status ReceiveChunks(size_t max_bytes, Bytes& body);
  Status Write(std::span<const std::string_view> pieces, bool last);
  Status Transmit(std::span<std::string_view> wire);
  // `length` is nothing for a streamed reply.
  std::string StartReply(std::optional<size_t> length);

  Connection& connection_;
  ThreadPool& threads_;
  Request request_;
  RequestParser parser_{request_};
  std::optional<uint64_t> body_remaining_;
  bool head_received_ = false;
  bool owes_continue_ = false;

  struct Transfer {
    SteadyClock::duration time{};
    uint64_t bytes = 0;
  } transfer_;
  std::function<Status()> on_slow_reader_;

  Response response_;
  State state_ = State::kNotStarted;
  bool keep_alive_ = false;
  bool chunked_ = false;
  std::optional<GzipMember> gzip_;
  mutable std::atomic<SteadyClock::time_point> next_check_;
};

}  // namespace varve::server
