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
// Text of metrics seldom packs better than this. A body that claims to must prove it step by step.
constexpr size_t kLikelyRatio = 32;
constexpr size_t kUnpackGrowth = 4;

double Mebibytes(size_t bytes) { return static_cast<double>(bytes) / (1 << 20); }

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
  if (announced_bytes_ > max_bytes_) return TooLarge("body");
  // Only address space, until the bytes arrive.
  content_->reserve(announced_bytes_);

  while (!exchange_.body_done()) {
    if (exchange_.client_is_slow() && lease_->IsInTheWay()) {
      return {StatusCode::kUnavailable, "the server is busy, and the body is arriving too slowly"};
    }
    const size_t size = content_->size();
    const size_t ahead = size < kUncountedBytes ? kUncountedBytes - size : size;
    const size_t step = std::min<uint64_t>(
        {ahead, kMaxStepBytes, exchange_.body_remaining().value_or(kMaxStepBytes)});
    VARVE_TRY(TakeRoom(size + step));
    VARVE_TRY(exchange_.ReceiveBody(step, *content_));
    if (content_->size() > max_bytes_) return TooLarge("body");
  }
  KeepRoomForContent();
  return {};
}

Status Body::Unpack(ContentCoding coding) {
  BufferPool::Loan packed = std::exchange(content_, space_.buffers.BorrowEmpty());
  size_t room = std::clamp(ClaimedBytes(coding, packed->view()), packed->size(),
                           packed->size() * kLikelyRatio);
  for (;; room *= kUnpackGrowth) {
    room = std::min(room, max_bytes_);
    VARVE_TRY(TakeRoom(packed->size() + room));
    Status status = Decompress(coding, packed->view(), room, *content_);
    if (status.ok()) break;
    if (status.code() != StatusCode::kLimit) return status;
    if (room == max_bytes_) return TooLarge("decompressed body");
  }
  packed.reset();
  KeepRoomForContent();
  return {};
}

Status Body::TakeRoom(size_t bytes) {
  const size_t counted = Counted(bytes);
  if (counted <= lease_->bytes()) return {};
  Lease* fitting = lease_;
  while (std::max<uint64_t>(counted, announced_bytes_) > fitting->max_bytes()) {
    if (fitting == &leases_.back()) {
      return Error(StatusCode::kLimit,
                   "the request needs more than the limit of {} MiB of memory; send smaller "
                   "requests, or raise --memory",
                   Mebibytes(fitting->max_bytes()));
    }
    ++fitting;
  }
  if (!fitting->TryGrow(counted)) {
    const auto start = SteadyClock::now() - waited_;
    VARVE_TRY(fitting->Grow(counted, [&] {
      if (SteadyClock::now() - start < space_.patience) return exchange_.CheckClient();
      return Status(StatusCode::kUnavailable,
                    "the server is busy: other requests fill their share of --memory");
    }));
    waited_ = SteadyClock::now() - start;
  }
  if (fitting != lease_) std::exchange(lease_, fitting)->Shrink(0);
  return {};
}

void Body::KeepRoomForContent() { lease_->Shrink(Counted(content_->size())); }

Status Body::TooLarge(std::string_view form) const {
  return Error(StatusCode::kLimit, "the {} is over the limit of {} MiB; send smaller requests",
               form, Mebibytes(max_bytes_));
}

}  // namespace varve::server
