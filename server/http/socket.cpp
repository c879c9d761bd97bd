#include "server/http/socket.h"

#include <fcntl.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <memory>
#include <system_error>

#include "engine/base/error.h"
#include "server/http/text.h"

namespace varve::server {
namespace {

// More pieces than this go out in further calls.
constexpr size_t kMaxPiecesPerSend = 64;

std::string LastError() { return std::generic_category().message(errno); }

Result<size_t> Transferred(ssize_t count) {
  if (count > 0) return static_cast<size_t>(count);
  if (count < 0 && (errno == EAGAIN || errno == EINTR)) return size_t{0};
  return ClientLeft();
}

Status CannotListen(const Address& address, std::string_view cause) {
  return Error(StatusCode::kIo, "cannot listen on {}: {}", address.ToString(), cause);
}

struct Endpoint {
  static Result<Endpoint> Of(const Address& address) {
    const addrinfo hints = {.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
    addrinfo* found = nullptr;
    const std::string port = std::to_string(address.port);
    if (const int code = getaddrinfo(address.host.c_str(), port.c_str(), &hints, &found)) {
      return CannotListen(address, gai_strerror(code));
    }
    const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(found, freeaddrinfo);
    // Of a name's addresses, every client can reach the IPv4 one.
    for (addrinfo* other = found; other != nullptr; other = other->ai_next) {
      if (other->ai_family == AF_INET && found->ai_family != AF_INET) found = other;
    }
    Endpoint endpoint{.size = found->ai_addrlen};
    std::memcpy(&endpoint.storage, found->ai_addr, endpoint.size);
    return endpoint;
  }

  sockaddr* get() { return reinterpret_cast<sockaddr*>(&storage); }

  Address ToAddress() {
    std::array<char, NI_MAXHOST> host{};
    std::array<char, NI_MAXSERV> port{};
    getnameinfo(get(), size, host.data(), host.size(), port.data(), port.size(),
                NI_NUMERICHOST | NI_NUMERICSERV);
    return {host.data(), static_cast<uint16_t>(std::stoi(port.data()))};
  }

  sockaddr_storage storage{};
  socklen_t size = sizeof(storage);
};

}  // namespace

Result<Address> Address::Parse(std::string_view text) {
  const size_t colon = text.rfind(':');
  const std::string_view host = text.substr(0, colon);
  const auto port = ParseInteger<uint16_t>(text.substr(colon + 1));
  const bool is_bare_ipv6 = host.contains(':') && !host.ends_with(']');
  if (colon == std::string_view::npos || !port || is_bare_ipv6) {
    return Error(StatusCode::kInvalid, "{:?} is not HOST:PORT, such as 127.0.0.1:8086 or [::]:8086",
                 text);
  }
  return Address{std::string(host.empty() ? "0.0.0.0" : Trim(host, "[]")), *port};
}

std::string Address::ToString() const {
  const bool is_ipv6 = host.contains(':');
  return is_ipv6 ? fmt::format("[{}]:{}", host, port) : fmt::format("{}:{}", host, port);
}

Result<Address> Address::Resolve() const {
  VARVE_ASSIGN(Endpoint endpoint, Endpoint::Of(*this));
  return endpoint.ToAddress();
}

template <typename Value>
void Socket::SetOption(int level, int name, Value value) const {
  setsockopt(descriptor_, level, name, &value, sizeof(value));
}

Result<Socket> Socket::Listen(const Address& address) {
  VARVE_ASSIGN(Endpoint endpoint, Endpoint::Of(address));
  Socket listener(socket(endpoint.storage.ss_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (listener.descriptor_ < 0) return CannotListen(address, LastError());
  listener.SetOption(SOL_SOCKET, SO_REUSEADDR, 1);
  if (bind(listener.descriptor_, endpoint.get(), endpoint.size) != 0 ||
      listen(listener.descriptor_, SOMAXCONN) != 0) {
    return CannotListen(address, LastError());
  }
  return listener;
}

Socket::~Socket() {
  if (descriptor_ >= 0) close(descriptor_);
}

Result<Socket> Socket::Accept(std::chrono::milliseconds tick) const {
  Socket accepted(accept4(descriptor_, nullptr, nullptr, SOCK_CLOEXEC));
  if (accepted.descriptor_ < 0) {
    return Error(StatusCode::kUnavailable, "cannot accept a connection: {}", LastError());
  }
  const timeval timeout = {.tv_sec = tick.count() / 1000, .tv_usec = tick.count() % 1000 * 1000};
  accepted.SetOption(SOL_SOCKET, SO_RCVTIMEO, timeout);
  accepted.SetOption(SOL_SOCKET, SO_SNDTIMEO, timeout);
  accepted.SetOption(IPPROTO_TCP, TCP_NODELAY, 1);
  return accepted;
}

Result<size_t> Socket::Receive(std::span<char> room, Fill fill) const {
  const int flags = fill == Fill::kWhole ? MSG_WAITALL : 0;
  return Transferred(recv(descriptor_, room.data(), room.size(), flags));
}

Result<size_t> Socket::Send(std::span<const std::string_view> pieces) const {
  std::array<iovec, kMaxPiecesPerSend> vectors;
  const size_t count = std::min(pieces.size(), vectors.size());
  for (size_t i = 0; i < count; ++i) {
    vectors[i] = {const_cast<char*>(pieces[i].data()), pieces[i].size()};
  }
  const msghdr message = {.msg_iov = vectors.data(), .msg_iovlen = count};
  return Transferred(sendmsg(descriptor_, &message, MSG_NOSIGNAL));
}

Result<std::optional<char>> Socket::Peek() const {
  char byte = 0;
  VARVE_ASSIGN(const size_t count, Transferred(recv(descriptor_, &byte, 1, MSG_PEEK)));
  return count == 0 ? std::nullopt : std::optional(byte);
}

int Socket::NonBlockingDescriptor() const {
  fcntl(descriptor_, F_SETFL, O_NONBLOCK);
  return descriptor_;
}

void Socket::Await(Wish wish, std::chrono::milliseconds patience) const {
  pollfd watched = {.fd = descriptor_,
                    .events = static_cast<short>(wish == kInput ? POLLIN : POLLOUT)};
  poll(&watched, 1, static_cast<int>(patience.count()));
}

bool Socket::PeerLeft() const {
  pollfd watched = {.fd = descriptor_, .events = POLLRDHUP};
  return poll(&watched, 1, 0) > 0;
}

void Socket::StopReceiving() const { shutdown(descriptor_, SHUT_RD); }

void Socket::StopSending() const { shutdown(descriptor_, SHUT_WR); }

void Socket::ResetOnClose() const {
  SetOption(SOL_SOCKET, SO_LINGER, linger{.l_onoff = 1, .l_linger = 0});
}

Address Socket::LocalAddress() const {
  Endpoint endpoint;
  getsockname(descriptor_, endpoint.get(), &endpoint.size);
  return endpoint.ToAddress();
}

}  // namespace varve::server
