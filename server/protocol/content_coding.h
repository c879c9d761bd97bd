#pragma once

// The compression of requests and replies. All functions are thread-safe.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>

#include "compression/buffer.h"
#include "engine/base/status.h"

namespace varve::server {

enum class ContentCoding : uint8_t { kGzip, kSnappy, kZstd };

// Replaces `out` with the content of `body`. An empty body has empty content. Fails with kLimit if
// the content is over `max_bytes`, and with kInvalid if `body` is broken or cut off.
Status Decompress(ContentCoding coding, std::string_view body, size_t max_bytes, Bytes& out);

// Appends `content` to `out` as gzip, favouring speed.
void Gzip(std::string_view content, Bytes& out);

// Compresses a streamed reply as one gzip member, since some clients stop after the first. For one
// thread at a time.
class GzipStream {
 public:
  GzipStream();
  ~GzipStream();

  // Appends to `out` all that a client needs to read `piece`. Pieces of many kilobytes pack best.
  void Write(std::string_view piece, Bytes& out);
  // Appends the end of the stream. No call may follow.
  void Finish(Bytes& out);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace varve::server
