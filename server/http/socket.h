#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "engine/base/status.h"

namespace varve::server {

struct Address {
  std::string host;  // A name, or an IPv4 or IPv6 address without brackets.
  uint16_t port = 0;

  // Both use a URL's form, HOST:PORT. An empty host stands for every IPv4 address.
  static Result<Address> Parse(std::string_view text);
  std::string ToString() const;

  // The same, with an address in place of a name. Fails with kIo.
  Result<Address> Resolve() const;
  // Requires: `host` is an address, not a name.
  bool IsLoopback() const { return host.starts_with("127.") || host == "::1"; }
};

inline Status ClientLeft() { return {StatusCode::kCanceled, "the client closed the connection"}; }

// A blocking TCP socket. No transfer blocks for longer than the tick given to Accept, which lets
// callers keep deadlines without a timer thread.
class Socket {
 public:
  // Fails with kIo, naming the address. Port 0 takes any free one.
  static Result<Socket> Listen(const Address& address);

  Socket(Socket&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)) {}
  ~Socket();

  // Waits for a connection. Threads may call this at the same time.
  Result<Socket> Accept(std::chrono::milliseconds tick) const;

  enum class Fill : uint8_t { kAny, kWhole };
  // Both return the bytes moved, which are 0 if a tick passed, or kCanceled once the peer is gone.
  Result<size_t> Receive(std::span<char> room, Fill fill) const;
  Result<size_t> Send(std::span<const std::string_view> pieces) const;
  // The next byte, which stays to be received; nothing if a tick passed.
  Result<std::optional<char>> Peek() const;

  // For a library that moves the bytes itself, and calls Await when it cannot.
  int NonBlockingDescriptor() const;
  enum Wish : uint8_t { kInput, kRoom };
  void Await(Wish wish, std::chrono::milliseconds patience) const;

  // Any thread may call these. StopReceiving wakes whoever waits in Accept or Receive.
  bool PeerLeft() const;
  void StopReceiving() const;

  void StopSending() const;
  // Makes closing reset the connection, so that the peer sees a failure and not an end.
  void ResetOnClose() const;

  Address LocalAddress() const;

 private:
  explicit Socket(int descriptor) : descriptor_(descriptor) {}

  template <typename Value>
  void SetOption(int level, int name, Value value) const;

  int descriptor_;
};

}  // namespace varve::server
