#pragma once

// The compression of requests.

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "compression/buffer.h"
#include "engine/base/status.h"

namespace varve::server {

enum class ContentCoding : uint8_t { kGzip, kSnappy, kZstd };

// What `body` says of the size of its content, which may be untrue. Huge if it says nothing.
size_t ClaimedBytes(ContentCoding coding, std::string_view body);

// Replaces `out` with the content of `body`. An empty body has empty content. Fails with kLimit if
// the content is over `max_bytes`, and with kInvalid if `body` is broken or cut off.
// Thread-safe.
Status Decompress(ContentCoding coding, std::string_view body, size_t max_bytes, Bytes& out);

}  // namespace varve::server
