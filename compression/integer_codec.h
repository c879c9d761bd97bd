#pragma once

// The integer codec, on which the others build. EncodeIntegers (block.h) is its way in.

#include "compression/kernels.h"

namespace varve::compression {

// Writes an integer block as the list of its values that are not zero.
void EncodeSparse(Words values, Bytes& out);

// Reads one integer block from the front of `in`. Requires: `out` has a block's size.
[[nodiscard]] bool ReadIntegers(WireReader& in, MutableWords out);

constexpr bool IsBlockSize(size_t count) { return count != 0 && count <= kMaxBlockValues; }

// The next tag, or zero if there is none.
inline unsigned PeekTag(WireReader in) { return in.Fixed<uint8_t>(); }

}  // namespace varve::compression
