#include "server/http/connection.h"

#include <cstring>

#include "engine/base/error.h"

namespace varve::server {
namespace {

// A byte now and then must not keep a request alive.
constexpr size_t kLeastProgressBytes = 1024;

// An ordinary head is not counted, so it is never refused for those of others.
ptrdiff_t CountedOfHead(size_t head_bytes) {
  return static_cast<ptrdiff_t>(head_bytes - std::min(head_bytes, Connection::kInputBytes));
}

}  // namespace

Status Connection::StartTls(const Certificate& certificate) {
  const auto deadline = SteadyClock::now() + timeouts_.stall;
  while (!stopping() && SteadyClock::now() < deadline) {
    if (tls_) {
      VARVE_ASSIGN(const bool done, tls_->Handshake());
      if (done) return {};
      continue;
    }
    VARVE_ASSIGN(const std::optional<char> first, socket_.Peek());
    if (!first) continue;
    if (*first != TlsSession::kFirstByte) {
      return {StatusCode::kInvalid, "this port speaks HTTPS: begin the URL with https://"};
    }
    tls_.emplace(socket_, certificate, timeouts_.tick);
  }
  return {StatusCode::kUnavailable, "the TLS handshake did not finish"};
}

bool Connection::AwaitRequest() {
  BecomeIdle();
  const auto deadline = SteadyClock::now() + timeouts_.idle;
  while (!stopping() && SteadyClock::now() < deadline) {
    // Old clients end a body with a line break that its length leaves out.
    Consume(std::min(input().find_first_not_of("\r\n"), input().size()));
    progress_ = {};
    in_head_ = !input().empty();
    if (in_head_) return true;
    if (!ReceiveInput().ok()) break;
  }
  return false;
}

Status Connection::BeginRequest() {
  in_head_ = false;
  progress_ = {};
  auto since = idle_since_.load();
  const bool kept = since != kDismissed && idle_since_.compare_exchange_strong(since, kBusy);
  return kept ? Status() : WhyStopping();
}

Status Connection::ReceiveInput(size_t max_bytes) {
  const std::string_view kept = input();
  if (used_ != 0) std::memmove(input_.data(), kept.data(), kept.size());
  used_ = 0;
  input_.resize(kept.size());
  input_.reserve(kept.size() + max_bytes);
  VARVE_ASSIGN(const size_t count, Receive({input_.end(), max_bytes}, Socket::Fill::kAny));
  input_.Extend(count);
  return in_head_ ? TakeHeadBytes(count) : Status();
}

Result<size_t> Connection::ReceiveInto(std::span<char> room) {
  return Receive(room, Socket::Fill::kWhole);
}

Result<size_t> Connection::Receive(std::span<char> room, Socket::Fill fill) {
  const auto start = SteadyClock::now();
  Result<size_t> count = tls_ ? tls_->Receive(room, fill) : socket_.Receive(room, fill);
  if (!count.ok()) return stopping() ? WhyStopping() : count.status();
  VARVE_TRY(CheckProgress(start, *count));
  return count;
}

Status Connection::Send(std::span<std::string_view> pieces,
                        const std::function<Status()>& may_go_on) {
  progress_ = {};
  size_t sent = 0;
  for (bool first = true;; first = false) {
    for (; !pieces.empty() && pieces[0].size() <= sent; pieces = pieces.subspan(1)) {
      sent -= pieces[0].size();
    }
    if (pieces.empty()) return {};
    pieces[0].remove_prefix(sent);
    // A stop lets an acknowledgement out, but waits for no slow reader.
    if (!first && stopping()) return WhyStopping();
    if (!first && may_go_on) VARVE_TRY(may_go_on());
    const auto start = SteadyClock::now();
    VARVE_ASSIGN(sent, tls_ ? tls_->Send(pieces) : socket_.Send(pieces));
    VARVE_TRY(CheckProgress(start, sent));
  }
}

void Connection::StopSending() {
  if (tls_) tls_->StopSending();
  socket_.StopSending();
}

void Connection::Drain() {
  Consume(input().size());
  BecomeIdle();
  const auto deadline = SteadyClock::now() + timeouts_.stall;
  do {
    Consume(input().size());
  } while (!stopping() && SteadyClock::now() < deadline && ReceiveInput().ok());
}

Status Connection::CheckClient() const {
  // In this order, because a stop also makes the client seem gone.
  const bool left = socket_.PeerLeft();
  if (stopping()) return WhyStopping();
  return left ? ClientLeft() : Status();
}

SteadyClock::time_point Connection::idle_since() const {
  const auto since = idle_since_.load();
  return since == kDismissed ? kBusy : since;
}

bool Connection::Dismiss(SteadyClock::time_point since) {
  if (since == kBusy || !idle_since_.compare_exchange_strong(since, kDismissed)) return false;
  socket_.StopReceiving();
  return true;
}

Status Connection::CheckProgress(SteadyClock::time_point start, size_t count) {
  progress_.waited += SteadyClock::now() - start;
  progress_.bytes += count;
  if (progress_.bytes >= kLeastProgressBytes) progress_ = {};
  if (progress_.waited < timeouts_.stall) return {};
  return Error(StatusCode::kUnavailable,
               "the connection stalled: it moved less than 1 KiB within the limit of {} s",
               std::chrono::duration<double>(timeouts_.stall).count());
}

Status Connection::TakeHeadBytes(size_t count) {
  const ptrdiff_t more = CountedOfHead(head_bytes_ + count) - CountedOfHead(head_bytes_);
  if (more != 0 && commons_.spare_head_bytes.fetch_sub(more) < more) {
    commons_.spare_head_bytes += more;
    return {StatusCode::kUnavailable,
            "the server is at its limit for requests with long URLs or headers; send a long query "
            "by POST"};
  }
  head_bytes_ += count;
  return {};
}

void Connection::ReturnHeadBytes() {
  const ptrdiff_t taken = CountedOfHead(std::exchange(head_bytes_, 0));
  if (taken != 0) commons_.spare_head_bytes += taken;
}

void Connection::BecomeIdle() {
  in_head_ = false;
  progress_ = {};
  ReturnHeadBytes();
  if (input().empty() && input_.capacity() > 2 * kInputBytes) {
    input_ = Bytes();
    used_ = 0;
  }
  // No other thread changes the state of a busy connection.
  if (idle_since_.load() == kBusy) idle_since_ = SteadyClock::now();
}

Status Connection::WhyStopping() const {
  return {StatusCode::kUnavailable,
          commons_.stopping ? "the server is stopping"
                            : "the server is at its limit of connections, and this one was slow"};
}

}  // namespace varve::server
