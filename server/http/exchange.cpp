#include "server/http/exchange.h"

#include <algorithm>
#include <vector>

#include "engine/base/error.h"
#include "server/http/text.h"

namespace varve::server {
namespace {

// A shorter reply fits in one packet anyway.
constexpr size_t kMinGzipBytes = 1024;
// Keeps the system call of CheckClient under a thousandth of a query's time.
constexpr std::chrono::milliseconds kClientCheckInterval(10);
// Chunks pass through the connection's input; this much at a time stays in the processor's cache.
constexpr size_t kChunkedReceiveBytes = size_t{128} << 10;
// A client is slow once a transfer has taken most of a tick, at less than this rate.
constexpr std::chrono::milliseconds kSlowAfter(900);
constexpr uint64_t kSlowBytesPerMilli = 8 << 10;
constexpr std::string_view kRetryAfterSeconds = "5";

size_t TotalSize(std::span<const std::string_view> pieces) {
  size_t total = 0;
  for (const std::string_view piece : pieces) total += piece.size();
  return total;
}

}  // namespace

Status Exchange::ReceiveHead() {
  const auto start = SteadyClock::now();
  next_check_ = start + kClientCheckInterval;
  while (true) {
    VARVE_ASSIGN(const size_t used, parser_.ParseHead(connection_.input()));
    connection_.Consume(used);
    if (parser_.head_done()) break;
    const Status received = connection_.ReceiveInput();
    if (SteadyClock::now() - start >= connection_.timeouts().stall) {
      return {StatusCode::kTimeout, "the request's headers did not arrive within the time limit"};
    }
    VARVE_TRY(received);
  }
  head_received_ = true;
  body_remaining_ = parser_.content_length();
  owes_continue_ =
      !request_.is_http_1_0 && EqualsIgnoringCase(request_.header("Expect"), "100-continue");
  return {};
}

bool Exchange::body_done() const {
  return head_received_ && (body_remaining_ ? *body_remaining_ == 0 : parser_.chunks_done());
}

Status Exchange::ReceiveBody(size_t max_bytes, Bytes& body) {
  if (std::exchange(owes_continue_, false)) {
    std::string_view go_on = "HTTP/1.1 100 Continue\r\n\r\n";
    VARVE_TRY(connection_.Send({&go_on, 1}));
  }
  const auto start = SteadyClock::now();
  Status status = body_remaining_ ? ReceivePlain(max_bytes, body) : ReceiveChunks(max_bytes, body);
  transfer_ = {transfer_.time + (SteadyClock::now() - start), body.size()};
  if (status.code() != StatusCode::kCanceled) return status;
  return Error(StatusCode::kInvalid, "the body was cut off after {} bytes", body.size());
}

Status Exchange::ReceivePlain(size_t max_bytes, Bytes& body) {
  const size_t wanted = std::min<uint64_t>(max_bytes, *body_remaining_);
  const std::string_view buffered = connection_.input().substr(0, wanted);
  body.Append(buffered);
  connection_.Consume(buffered.size());
  *body_remaining_ -= buffered.size();

  if (const size_t rest = wanted - buffered.size(); rest != 0) {
    body.reserve(body.size() + rest);
    VARVE_ASSIGN(const size_t count, connection_.ReceiveInto({body.end(), rest}));
    body.Extend(count);
    *body_remaining_ -= count;
  }
  return {};
}

Status Exchange::ReceiveChunks(size_t max_bytes, Bytes& body) {
  size_t used = 0;
  if (!connection_.input().empty()) {
    VARVE_ASSIGN(used, parser_.ParseChunks(connection_.input(), body));
    connection_.Consume(used);
  }
  return used != 0 ? Status() : connection_.ReceiveInput(std::min(max_bytes, kChunkedReceiveBytes));
}

Status Exchange::Reply(HttpStatus status, std::string_view content_type, std::string_view body) {
  response_.status = status;
  response_.content_type = content_type;
  return Finish({&body, 1});
}

Status Exchange::Write(std::span<const std::string_view> pieces, bool last) {
  if (!reply_started() && (!last || TotalSize(pieces) >= kMinGzipBytes) && request_.AcceptsGzip()) {
    gzip_.emplace();
  }
  std::vector<std::string_view> packed;
  if (gzip_) {
    VARVE_ASSIGN(packed, gzip_->Pack(pieces, last, threads_));
    pieces = packed;
  }

  const size_t size = TotalSize(pieces);
  std::string before;
  if (!reply_started()) before = StartReply(last ? std::optional(size) : std::nullopt);
  std::vector<std::string_view> wire(1);
  if (request_.method != "HEAD") {
    wire.insert(wire.end(), pieces.begin(), pieces.end());
    if (chunked_ && size != 0) {
      before += fmt::format("{:x}\r\n", size);
      wire.emplace_back("\r\n");
    }
    if (chunked_ && last) wire.emplace_back("0\r\n\r\n");
  }
  wire[0] = before;
  VARVE_TRY(Transmit(wire));
  if (last) state_ = State::kFinished;
  return {};
}

Status Exchange::Transmit(std::span<std::string_view> wire) {
  transfer_.bytes += TotalSize(wire);
  const auto start = SteadyClock::now() - transfer_.time;
  const auto check_pace = [&] {
    transfer_.time = SteadyClock::now() - start;
    return on_slow_reader_ && client_is_slow() ? on_slow_reader_() : Status();
  };
  VARVE_TRY(check_pace());
  VARVE_TRY(connection_.Send(wire, std::cref(check_pace)));
  transfer_.time = SteadyClock::now() - start;
  return {};
}

bool Exchange::client_is_slow() const {
  return transfer_.time > kSlowAfter &&
         transfer_.time > std::chrono::milliseconds(transfer_.bytes / kSlowBytesPerMilli);
}

std::string Exchange::StartReply(std::optional<size_t> length) {
  state_ = State::kStarted;
  transfer_ = {};
  // A body that the handler had no use for need not cost the connection.
  if (body_remaining_ && *body_remaining_ <= connection_.input().size()) {
    connection_.Consume(std::exchange(*body_remaining_, 0));
  }
  chunked_ = !length && !request_.is_http_1_0;
  keep_alive_ =
      request_.keep_alive && body_done() && (length || chunked_) && !connection_.stopping();

  const auto add = [&](std::string_view name, std::string_view value) {
    response_.headers.push_back({std::string(name), std::string(value)});
  };
  if (chunked_) add("Transfer-Encoding", "chunked");
  if (length && response_.status != HttpStatus::kNoContent) {
    add("Content-Length", std::to_string(*length));
  }
  if (!keep_alive_ || request_.is_http_1_0) add("Connection", keep_alive_ ? "keep-alive" : "close");
  if (gzip_) {
    add("Content-Encoding", "gzip");
    add("Vary", "Accept-Encoding");
  }
  // Replies hold users' text, which a browser must never take for markup.
  if (!response_.content_type.empty()) add("X-Content-Type-Options", "nosniff");
  if (response_.status == HttpStatus::kUnavailable) add("Retry-After", kRetryAfterSeconds);
  return SerializeHead(response_);
}

Status Exchange::CheckClient() const {
  const auto now = SteadyClock::now();
  if (now < next_check_.load(std::memory_order_relaxed)) return {};
  VARVE_TRY(connection_.CheckClient());
  next_check_.store(now + kClientCheckInterval, std::memory_order_relaxed);
  return {};
}

}  // namespace varve::server
