#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <optional>
#include <span>
#include <string_view>

#include "compression/buffer.h"
#include "engine/base/status.h"
#include "server/http/socket.h"
#include "server/http/tls.h"

namespace varve::server {

using SteadyClock = std::chrono::steady_clock;

struct Timeouts {
  // Between requests. Longer than clients keep a connection, so that they are the ones to close it.
  std::chrono::milliseconds idle = std::chrono::minutes(10);
  // For a handshake, for a whole head, and for each KiB of a body or a reply.
  std::chrono::milliseconds stall = std::chrono::seconds(30);
  // How often a waiting thread looks at those two.
  std::chrono::milliseconds tick = std::chrono::seconds(1);
  // On a full server, a connection that has had no request for this long makes way for a new one.
  std::chrono::milliseconds idle_when_full{100};
};

// What the connections of one server share.
struct ConnectionCommons {
  std::atomic<bool> stopping = false;
  // What is left for all unusually long heads. Anybody can send one, with or without a token.
  std::atomic<ptrdiff_t> spare_head_bytes = ptrdiff_t{16} << 20;
};

// A client's socket, with what has been received but not yet used. For one thread at a time, except
// where noted. Calls fail with kCanceled if the client has left, and with kUnavailable if it stalls
// or is dismissed, or the server is stopping.
class Connection {
 public:
  // Holds the head and body of most small requests, and is all that an idle connection keeps.
  static constexpr size_t kInputBytes = size_t{16} << 10;

  Connection(const Socket& socket, const Timeouts& timeouts, ConnectionCommons& commons)
      : socket_(socket), timeouts_(timeouts), commons_(commons) {}
  ~Connection() { ReturnHeadBytes(); }

  // Comes first, if at all. Fails with kInvalid if the client does not speak TLS, and the
  // connection then goes on in plain text.
  Status StartTls(const Certificate& certificate);

  std::string_view input() const { return input_.view().substr(used_); }
  void Consume(size_t count) { used_ += count; }

  // Waits until input() holds the start of a request. False if none will come.
  bool AwaitRequest();
  // Call when its head has arrived. Unless this fails, nobody can dismiss the request.
  Status BeginRequest();

  // Both wait for at most a tick, so they may receive nothing. The first extends input(). The
  // second bypasses it, tries to fill `room` and returns the count.
  Status ReceiveInput(size_t max_bytes = kInputBytes);
  Result<size_t> ReceiveInto(std::span<char> room);

  // Sends all of `pieces`, which it uses up. Calls `may_go_on` whenever it has had to wait, and
  // gives up with its failure.
  Status Send(std::span<std::string_view> pieces, const std::function<Status()>& may_go_on = {});
  void StopSending();

  // Discards what the client is still sending. Closing with unread input would reset the
  // connection, and the client might never see the reply that explains why.
  void Drain();

  // Any thread may call the rest.
  Status CheckClient() const;
  bool stopping() const { return commons_.stopping || idle_since_.load() == kDismissed; }
  const Socket& socket() const { return socket_; }
  const Timeouts& timeouts() const { return timeouts_; }

  // Since when it has had no whole request; the end of time if it has one, or is leaving.
  SteadyClock::time_point idle_since() const;
  // Makes it leave, unless idle_since() is no longer `since`. Returns whether it will.
  bool Dismiss(SteadyClock::time_point since);

 private:
  static constexpr auto kBusy = SteadyClock::time_point::max();
  static constexpr auto kDismissed = SteadyClock::time_point::min();

  Result<size_t> Receive(std::span<char> room, Socket::Fill fill);
  // Notes a transfer that began at `start`, and fails if too little has moved for too long.
  Status CheckProgress(SteadyClock::time_point start, size_t count);
  Status TakeHeadBytes(size_t count);
  void ReturnHeadBytes();
  void BecomeIdle();
  Status WhyStopping() const;

  const Socket& socket_;
  const Timeouts timeouts_;
  ConnectionCommons& commons_;
  std::optional<TlsSession> tls_;
  Bytes input_;
  size_t used_ = 0;
  std::atomic<SteadyClock::time_point> idle_since_ = SteadyClock::now();

  bool in_head_ = false;
  size_t head_bytes_ = 0;
  struct Progress {
    SteadyClock::duration waited{};
    size_t bytes = 0;
  } progress_;
};

}  // namespace varve::server
