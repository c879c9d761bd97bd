#pragma once

#include <atomic>
#include <chrono>
#include <span>
#include <string_view>

#include "compression/buffer.h"
#include "engine/base/status.h"
#include "server/http/socket.h"

namespace varve::server {

using SteadyClock = std::chrono::steady_clock;

struct Timeouts {
  // Between requests. Longer than clients keep a connection, so that they are the ones to close it.
  std::chrono::milliseconds idle = std::chrono::minutes(10);
  // For a whole head, and for any progress in a body or a reply.
  std::chrono::milliseconds stall = std::chrono::seconds(30);
  // How often a waiting thread looks at the other two.
  std::chrono::milliseconds tick = std::chrono::seconds(1);
};

// A client's socket, with what has been received but not yet used. For one thread at a time, except
// where noted. Calls fail with kCanceled if the client has left, and with kUnavailable if it stalls
// or the server is stopping.
class Connection {
 public:
  // Holds the head and body of most small requests, and is all that an idle connection keeps.
  static constexpr size_t kInputBytes = size_t{16} << 10;

  Connection(const Socket& socket, const Timeouts& timeouts, const std::atomic<bool>& stopping)
      : socket_(socket), timeouts_(timeouts), stopping_(stopping) {}

  std::string_view input() const { return input_.view().substr(used_); }
  void Consume(size_t count) { used_ += count; }

  // Waits until input() holds the start of a request. False if none will come.
  bool AwaitRequest();

  // Both wait for at most a tick, so they may receive nothing. The first extends input(). The
  // second bypasses it, tries to fill `room` and returns the count.
  Status ReceiveInput(size_t max_bytes = kInputBytes);
  Result<size_t> ReceiveInto(std::span<char> room);

  // Sends all of `pieces`, which it uses up.
  Status Send(std::span<std::string_view> pieces);

  // Discards what the client is still sending. Closing with unread input would reset the
  // connection, and the client might never see the reply that explains why.
  void Drain();

  // Any thread may call these.
  Status CheckClient() const;
  bool stopping() const { return stopping_.load(); }

  const Timeouts& timeouts() const { return timeouts_; }

 private:
  Result<size_t> Receive(std::span<char> room, Socket::Fill fill);
  // Notes a transfer of `count` bytes, and fails if there has been none for too long.
  Status CheckProgress(size_t count);

  const Socket& socket_;
  const Timeouts& timeouts_;
  const std::atomic<bool>& stopping_;
  Bytes input_;
  size_t used_ = 0;
  std::chrono::milliseconds silence_{0};
};

}  // namespace varve::server
