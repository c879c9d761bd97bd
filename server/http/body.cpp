#include "server/http/body.h"

#include <algorithm>

#include "engine/base/error.h"
#include "server/http/text.h"
#include "server/protocol/text.h"

namespace varve::server {
namespace {

// This much of each body is not counted, so a small request never waits for room.
constexpr size_t kUncountedBytes = size_t{64} << 10;
// Room is taken at most this far ahead of the bytes that have arrived.
constexpr size_t kMaxStepBytes = size_t{1} << 20;
// A client that takes longer to send gives up its room if others are waiting for it.
constexpr std::chrono::seconds kSlowBody(2);
// Text of metrics seldom packs better than this. If it did, unpacking starts over with more room.
constexpr size_t kLikelyRatio = 32;

size_t Counted(size_t bytes) { return bytes - std::min(bytes, kUncountedBytes); }

}  // namespace

Result<std::optional<ContentCoding>> CodingOf(const Request& request) {
  const std::string_view name = request.header("Content-Encoding");
  const auto is = [&](std::string_view other) { return EqualsIgnoringCase(name, other); };
  if (name.empty() || is("identity")) return std::optional<ContentCoding>();
  if (is("gzip") || is("x-gzip")) return std::optional(ContentCoding::kGzip);
  if (is("snappy")) return std::optional(ContentCoding::kSnappy);
  if (is("zstd")) return std::optional(ContentCoding::kZstd);
  return Error(StatusCode::kUnprocessable, "unsupported Content-Encoding {}", Quoted(name));
}

Status Body::Read() {
  VARVE_ASSIGN(const std::optional<ContentCoding> coding, CodingOf(exchange_.request()));
  VARVE_TRY(Receive());
  return coding ? Unpack(*coding) : Status();
}

Status Body::Receive() {
  const uint64_t announced = exchange_.body_remaining().value_or(0);
  if (announced > max_bytes_) return TooLarge("body");
  // Only address space, until the bytes arrive.
  content_->reserve(announced);

  SteadyClock::duration receiving{};
  while (!exchange_.body_done()) {
    if (receiving > kSlowBody && lease_.bytes() != 0 && space_.budget.usage().waiters != 0) {
      return {StatusCode::kUnavailable, "the server is busy, and the body is arriving too slowly"};
    }
    const size_t size = content_->size();
    const size_t ahead = size < kUncountedBytes ? kUncountedBytes - size : size;
    const size_t step = std::min<uint64_t>(
        {ahead, kMaxStepBytes, exchange_.body_remaining().value_or(kMaxStepBytes)});
    VARVE_TRY(TakeRoom(size + step));
    const auto start = SteadyClock::now();
    VARVE_TRY(exchange_.ReceiveBody(step, *content_));
    receiving += SteadyClock::now() - start;
    if (content_->size() > max_bytes_) return TooLarge("body");
  }
  lease_.Shrink(Counted(content_->size()));
  return {};
}

Status Body::Unpack(ContentCoding coding) {
  const BufferPool::Loan packed = std::exchange(content_, space_.buffers.BorrowEmpty());
  for (size_t room = packed->size();;) {
    room = std::min(std::max<size_t>(room, 1) * kLikelyRatio, max_bytes_);
    VARVE_TRY(TakeRoom(packed->size() + room));
    Status status = Decompress(coding, packed->view(), room, *content_);
    if (status.ok()) lease_.Shrink(Counted(content_->size()));
    if (status.code() != StatusCode::kLimit) return status;
    if (room == max_bytes_) return TooLarge("decompressed body");
  }
}

Status Body::TakeRoom(size_t bytes) {
  const auto deadline = SteadyClock::now() + space_.patience;
  return lease_.Grow(Counted(bytes), [&] {
    if (SteadyClock::now() < deadline) return exchange_.CheckClient();
    return Status(StatusCode::kUnavailable,
                  "the server is busy: other requests' bodies fill their share of --memory");
  });
}

Status Body::TooLarge(std::string_view form) const {
  return Error(StatusCode::kLimit, "the {} is over the limit of {} MiB; send smaller requests",
               form, static_cast<double>(max_bytes_) / (1 << 20));
}

}  // namespace varve::server
