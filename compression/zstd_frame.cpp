#include "compression/zstd_frame.h"

#include <zstd.h>

#include <memory>
#include <new>

namespace varve::compression {
namespace {

// Higher levels take much longer, and gain little on labels and short texts.
constexpr int kLevel = 1;

// A context is costly to make, so each thread keeps one of each kind.
template <auto kCreate, auto kFree>
auto* ThreadContext() {
  using Context = std::remove_pointer_t<decltype(kCreate())>;
  thread_local const std::unique_ptr<Context, decltype(kFree)> context(kCreate(), kFree);
  if (context == nullptr) throw std::bad_alloc();
  return context.get();
}

}  // namespace

void CompressFrame(std::string_view raw, Bytes& out) {
  const size_t start = out.size();
  const size_t room = ZSTD_compressBound(raw.size());
  const size_t size = ZSTD_compressCCtx(ThreadContext<ZSTD_createCCtx, ZSTD_freeCCtx>(),
                                        out.Extend(room), room, raw.data(), raw.size(), kLevel);
  // With that much room, only memory can run out.
  if (ZSTD_isError(size)) throw std::bad_alloc();
  out.resize(start + size);
}

bool DecompressFrame(std::string_view frame, size_t max_bytes, Bytes& out) {
  const auto size = ZSTD_getFrameContentSize(frame.data(), frame.size());
  if (size == ZSTD_CONTENTSIZE_UNKNOWN || size == ZSTD_CONTENTSIZE_ERROR) return false;
  // Each block of a frame takes four bytes or more, so a false size cannot claim much memory.
  if (size > max_bytes || size / ZSTD_BLOCKSIZE_MAX > frame.size() / 4) return false;
  const size_t start = out.size();
  if (ZSTD_decompressDCtx(ThreadContext<ZSTD_createDCtx, ZSTD_freeDCtx>(), out.Extend(size), size,
                          frame.data(), frame.size()) == size) {
    return true;
  }
  out.resize(start);
  return false;
}

}  // namespace varve::compression
