#include "tests/server/client.h"

#define ZLIB_CONST
#include <arpa/inet.h>
#include <fmt/core.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cerrno>
#include <system_error>

namespace varve::server::test {
namespace {

constexpr int kGzipWindowBits = MAX_WBITS + 16;

// Feeds all of `input` to `step`, which is deflate or inflate.
std::string Pump(z_stream& stream, int (*step)(z_stream*, int), int flush, std::string_view input) {
  stream.next_in = reinterpret_cast<const Bytef*>(input.data());
  stream.avail_in = input.size();
  std::string output;
  std::array<char, 1 << 16> piece{};
  int result = Z_OK;
  while (result == Z_OK) {
    stream.next_out = reinterpret_cast<Bytef*>(piece.data());
    stream.avail_out = piece.size();
    result = step(&stream, flush);
    output.append(piece.data(), piece.size() - stream.avail_out);
  }
  return result == Z_STREAM_END && stream.avail_in == 0 ? output : "";
}

}  // namespace

std::string Reply::header(const std::string& name) const {
  return headers.contains(name) ? headers.at(name) : "";
}

Client::Client(uint16_t port) : descriptor_(socket(AF_INET, SOCK_STREAM, 0)) {
  const int on = 1;
  setsockopt(descriptor_, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
  // Only so that a broken server fails a test and does not hang it.
  const timeval patience = {.tv_sec = 120};
  setsockopt(descriptor_, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
  const sockaddr_in address = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
  if (connect(descriptor_, reinterpret_cast<const sockaddr*>(&address), sizeof(address)) != 0) {
    throw std::system_error(errno, std::generic_category(), "connect");
  }
}

Client::~Client() { close(descriptor_); }

Reply Client::Get(std::string_view target, std::string_view headers) {
  Send(Head("GET", target, headers));
  return Receive();
}

Reply Client::Post(std::string_view target, std::string_view body, std::string_view headers) {
  Send(Head("POST", target, ContentLength(body.size()).append(headers)).append(body));
  return Receive();
}

void Client::Send(std::string_view bytes) const {
  for (ssize_t sent = 0; sent >= 0 && !bytes.empty(); bytes.remove_prefix(std::max(sent, 0L))) {
    sent = send(descriptor_, bytes.data(), bytes.size(), MSG_NOSIGNAL);
  }
}

void Client::StopSending() const { shutdown(descriptor_, SHUT_WR); }

Reply Client::Receive(bool has_body) {
  Reply reply;
  std::string line;
  if (!TakeLine(line) || !line.starts_with("HTTP/1.1 ")) return {};
  reply.status = std::stoi(line.substr(9));
  while (TakeLine(line) && !line.empty()) {
    std::string name = line.substr(0, line.find(':'));
    for (char& letter : name) letter = static_cast<char>(std::tolower(letter));
    reply.headers[name] = line.substr(name.size() + 2);
  }
  if (has_body && reply.status != 100 && reply.status != 204 && !TakeBody(reply)) reply.status = 0;
  return reply;
}

bool Client::SeesEnd() { return input_.empty() && !Fill(); }

bool Client::TakeBody(Reply& reply) {
  if (reply.headers.contains("content-length")) {
    return Take(std::stoul(reply.header("content-length")), reply.body);
  }
  if (reply.header("transfer-encoding") != "chunked") {
    Take(SIZE_MAX, reply.body);
    reply.body.swap(input_);
    return true;
  }
  for (std::string line; TakeLine(line);) {
    const size_t size = std::stoul(line, nullptr, 16);
    if (!Take(size, reply.body) || !TakeLine(line) || !line.empty()) break;
    if (size == 0) return true;
  }
  return false;
}

bool Client::Fill() {
  std::array<char, 1 << 16> piece;
  const ssize_t count = recv(descriptor_, piece.data(), piece.size(), 0);
  if (count > 0) input_.append(piece.data(), count);
  return count > 0;
}

bool Client::Take(size_t count, std::string& out) {
  while (input_.size() < count) {
    if (!Fill()) return false;
  }
  out.append(input_, 0, count);
  input_.erase(0, count);
  return true;
}

bool Client::TakeLine(std::string& line) {
  while (!input_.contains("\r\n")) {
    if (!Fill()) return false;
  }
  line = input_.substr(0, input_.find("\r\n"));
  input_.erase(0, line.size() + 2);
  return true;
}

std::string Head(std::string_view method, std::string_view target, std::string_view headers) {
  const bool has_host = headers.contains("Host:");
  return fmt::format("{} {} HTTP/1.1\r\n{}{}\r\n", method, target,
                     has_host ? "" : "Host: localhost\r\n", headers);
}

std::string ContentLength(size_t bytes) { return fmt::format("Content-Length: {}\r\n", bytes); }

std::string Chunk(std::string_view bytes) {
  return fmt::format("{:x}\r\n{}\r\n", bytes.size(), bytes);
}

std::string UrlEncode(std::string_view text) {
  std::string encoded;
  for (const uint8_t byte : text) encoded += fmt::format("%{:02X}", byte);
  return encoded;
}

std::string Zip(std::string_view content) {
  z_stream stream{};
  deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, kGzipWindowBits, 8, Z_DEFAULT_STRATEGY);
  std::string packed = Pump(stream, deflate, Z_FINISH, content);
  deflateEnd(&stream);
  return packed;
}

std::string Unzip(std::string_view packed) {
  z_stream stream{};
  inflateInit2(&stream, kGzipWindowBits);
  std::string content = Pump(stream, inflate, Z_NO_FLUSH, packed);
  inflateEnd(&stream);
  return content;
}

}  // namespace varve::server::test
