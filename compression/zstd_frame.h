#pragma once

#include <string_view>

#include "compression/buffer.h"

namespace varve::compression {

// Appends `raw` to `out` as one zstd frame that records its size.
void CompressFrame(std::string_view raw, Bytes& out);

// Appends the content of a frame of CompressFrame to `out`. Fails if the frame is malformed or
// holds more than `max_bytes`.
[[nodiscard]] bool DecompressFrame(std::string_view frame, size_t max_bytes, Bytes& out);

}  // namespace varve::compression
