#pragma once

// TLS 1.2 and 1.3, by OpenSSL.

#include <chrono>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "engine/base/status.h"
#include "server/http/socket.h"

struct ssl_ctx_st;
struct ssl_st;

namespace varve::server {

// A certificate with its chain and key. Threads may share one.
class Certificate {
 public:
  // Reads PEM files. Fails with kInvalid, naming the file and its fault.
  static Result<Certificate> Load(const std::string& cert_path, const std::string& key_path);

  bool HasExpired() const;

 private:
  friend class TlsSession;

  Certificate();

  std::shared_ptr<ssl_ctx_st> context_;
};

// The server's end of an encrypted connection. For one thread at a time. No call waits for longer
// than `tick`, however the client spaces its bytes. The process must ignore SIGPIPE.
class TlsSession {
 public:
  // What every client's handshake starts with, and no HTTP request does.
  static constexpr char kFirstByte = 0x16;

  // `socket` must outlive the session, and from now on moves bytes only through it.
  TlsSession(const Socket& socket, const Certificate& certificate, std::chrono::milliseconds tick);

  // Whether the handshake is done; if not, call again. Fails with kCanceled.
  Result<bool> Handshake();
  // As in Socket. What Send leaves unsent must be offered to it again.
  Result<size_t> Receive(std::span<char> room, Socket::Fill fill);
  Result<size_t> Send(std::span<const std::string_view> pieces);
  // Tells the client that nothing was cut off. Never waits.
  void StopSending();

 private:
  // Repeats `operation`, a call of OpenSSL, until it succeeds. False if the deadline comes first.
  template <typename Operation>
  Result<bool> Complete(std::chrono::steady_clock::time_point deadline, const Operation& operation);

  const Socket& socket_;
  const std::chrono::milliseconds tick_;
  std::unique_ptr<ssl_st, void (*)(ssl_st*)> ssl_;
};

}  // namespace varve::server
