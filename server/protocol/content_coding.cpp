#include "server/protocol/content_coding.h"

#include <libdeflate.h>
#include <snappy.h>
#include <zstd.h>
#include <zstd_errors.h>

#include <algorithm>
#include <memory>
#include <new>

#include "compression/wire.h"
#include "engine/base/error.h"

namespace varve::server {
namespace {

constexpr size_t kStepBytes = size_t{64} << 10;
// A body's word on its content's size is believed up to this ratio, and beyond it must be proved.
constexpr size_t kBelievedRatio = 64;

template <typename T, typename Free>
std::unique_ptr<T, Free> Own(T* allocated, Free free) {
  if (allocated == nullptr) throw std::bad_alloc();
  return {allocated, free};
}

Status TooLarge(size_t max_bytes) {
  return Error(StatusCode::kLimit, "the body is over the limit of {} bytes once decompressed",
               max_bytes);
}

// The space to decompress into. It doubles when it proves too small, so the tries that are wasted
// cost no more than the last.
class Room {
 public:
  Room(std::string_view body, size_t claimed_bytes, size_t max_bytes, Bytes& out)
      : max_bytes_(max_bytes), out_(out) {
    const size_t believed = std::min(claimed_bytes, body.size() * kBelievedRatio);
    out_.reserve(std::max<size_t>(std::min(believed, max_bytes), 1));
  }

  size_t free_bytes() const { return std::min(out_.capacity(), max_bytes_) - out_.size(); }

  Status Grow() {
    if (out_.capacity() >= max_bytes_) return TooLarge(max_bytes_);
    out_.reserve(std::min(out_.capacity() + kStepBytes, max_bytes_));
    return {};
  }

 private:
  size_t max_bytes_;
  Bytes& out_;
};

Status DecompressGzip(std::string_view body, size_t max_bytes, Bytes& out) {
  thread_local const auto decompressor =
      Own(libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  Room room(body, ClaimedBytes(ContentCoding::kGzip, body), max_bytes, out);
  for (size_t offset = 0; offset < body.size();) {
    const std::string_view member = body.substr(offset);
    size_t read = 0;
    size_t written = 0;
    const libdeflate_result result =
        libdeflate_gzip_decompress_ex(decompressor.get(), member.data(), member.size(), out.end(),
                                      room.free_bytes(), &read, &written);
    if (result == LIBDEFLATE_SUCCESS) {
      offset += read;
      out.Extend(written);
    } else if (result == LIBDEFLATE_INSUFFICIENT_SPACE) {
      VARVE_TRY(room.Grow());
    } else {
      return Error(StatusCode::kInvalid, "the body from byte {} on is {}", offset,
                   member.starts_with("\x1f\x8b") ? "gzip that is damaged or cut off" : "not gzip");
    }
  }
  return {};
}

Status DecompressZstd(std::string_view body, size_t max_bytes, Bytes& out) {
  thread_local const auto context = Own(ZSTD_createDCtx(), ZSTD_freeDCtx);
  Room room(body, ClaimedBytes(ContentCoding::kZstd, body), max_bytes, out);
  while (true) {
    const size_t result =
        ZSTD_decompressDCtx(context.get(), out.data(), room.free_bytes(), body.data(), body.size());
    if (ZSTD_isError(result) == 0) {
      out.resize(result);
      return {};
    }
    if (ZSTD_getErrorCode(result) != ZSTD_error_dstSize_tooSmall) {
      return Error(StatusCode::kInvalid, "the body is not zstd, or is damaged or cut off: {}",
                   ZSTD_getErrorName(result));
    }
    VARVE_TRY(room.Grow());
  }
}

Status DecompressSnappy(std::string_view body, size_t max_bytes, Bytes& out) {
  const size_t size = ClaimedBytes(ContentCoding::kSnappy, body);
  // Snappy never reaches the ratio.
  if (size <= body.size() * kBelievedRatio) {
    if (size > max_bytes) return TooLarge(max_bytes);
    out.reserve(1);
    if (snappy::RawUncompress(body.data(), body.size(), out.Extend(size))) return {};
  }
  return Error(StatusCode::kInvalid,
               "the body is not in snappy's block format, or is damaged or cut off");
}

}  // namespace

size_t ClaimedBytes(ContentCoding coding, std::string_view body) {
  if (coding == ContentCoding::kZstd) return ZSTD_getFrameContentSize(body.data(), body.size());
  if (coding == ContentCoding::kGzip) {
    return body.size() < 4 ? SIZE_MAX : LoadFixed<uint32_t>(&body[body.size() - 4]);
  }
  size_t size = 0;
  return snappy::GetUncompressedLength(body.data(), body.size(), &size) ? size : SIZE_MAX;
}

Status Decompress(ContentCoding coding, std::string_view body, size_t max_bytes, Bytes& out) {
  out.clear();
  if (body.empty()) return {};
  if (coding == ContentCoding::kGzip) return DecompressGzip(body, max_bytes, out);
  if (coding == ContentCoding::kZstd) return DecompressZstd(body, max_bytes, out);
  return DecompressSnappy(body, max_bytes, out);
}

}  // namespace varve::server
