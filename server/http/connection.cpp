#include "server/http/connection.h"

#include <cstring>

#include "engine/base/error.h"

namespace varve::server {
namespace {

Status Stopping() { return {StatusCode::kUnavailable, "the server is stopping"}; }

}  // namespace

bool Connection::AwaitRequest() {
  if (input().empty() && input_.capacity() > 2 * kInputBytes) {
    input_ = Bytes();
    used_ = 0;
  }
  const auto deadline = SteadyClock::now() + timeouts_.idle;
  while (!stopping() && SteadyClock::now() < deadline) {
    // Old clients end a body with a line break that its length leaves out.
    Consume(std::min(input().find_first_not_of("\r\n"), input().size()));
    silence_ = {};
    if (!input().empty()) return true;
    if (!ReceiveInput().ok()) break;
  }
  return false;
}

Status Connection::ReceiveInput(size_t max_bytes) {
  const std::string_view kept = input();
  if (used_ != 0) std::memmove(input_.data(), kept.data(), kept.size());
  used_ = 0;
  input_.resize(kept.size());
  input_.reserve(kept.size() + max_bytes);
  VARVE_ASSIGN(const size_t count, Receive({input_.end(), max_bytes}, Socket::Fill::kAny));
  input_.Extend(count);
  return {};
}

Result<size_t> Connection::ReceiveInto(std::span<char> room) {
  return Receive(room, Socket::Fill::kWhole);
}

Result<size_t> Connection::Receive(std::span<char> room, Socket::Fill fill) {
  Result<size_t> count = socket_.Receive(room, fill);
  if (!count.ok()) return stopping() ? Stopping() : count.status();
  VARVE_TRY(CheckProgress(*count));
  return count;
}

Status Connection::Send(std::span<std::string_view> pieces) {
  silence_ = {};
  size_t sent = 0;
  for (bool first = true;; first = false) {
    for (; !pieces.empty() && pieces[0].size() <= sent; pieces = pieces.subspan(1)) {
      sent -= pieces[0].size();
    }
    if (pieces.empty()) return {};
    pieces[0].remove_prefix(sent);
    // A stop lets an acknowledgement out, but waits for no slow reader.
    if (!first && stopping()) return Stopping();
    VARVE_ASSIGN(sent, socket_.Send(pieces));
    VARVE_TRY(CheckProgress(sent));
  }
}

Status Connection::CheckProgress(size_t count) {
  silence_ = count == 0 ? silence_ + timeouts_.tick : std::chrono::milliseconds(0);
  if (silence_ < timeouts_.stall) return {};
  return Error(StatusCode::kUnavailable, "the connection stalled for the limit of {} s",
               std::chrono::duration<double>(timeouts_.stall).count());
}

void Connection::Drain() {
  socket_.StopSending();
  silence_ = {};
  const auto deadline = SteadyClock::now() + timeouts_.stall;
  do {
    Consume(input().size());
  } while (!stopping() && SteadyClock::now() < deadline && ReceiveInput().ok());
}

Status Connection::CheckClient() const {
  // In this order, because a stop also makes the client seem gone.
  const bool left = socket_.PeerLeft();
  if (stopping()) return Stopping();
  return left ? Status(StatusCode::kCanceled, "the client closed the connection") : Status();
}

}  // namespace varve::server
