#pragma once

// The integer codec, on which the others build. EncodeIntegers (block.h) is its usual way in, and
// the encoders here write the same format with less searching.

#include <algorithm>

#include "compression/kernels.h"

namespace varve::compression {

// Looks for no common factor.
void EncodeUnscaled(Words values, Effort effort, Bytes& out);

// Lists the values that are not zero.
void EncodeSparse(Words values, Bytes& out);

// Copies the values.
void EncodeRaw(Words values, Bytes& out);

// Whether the first few values of a long column already rule out packing at every order.
bool LooksIncompressible(Words values);

// Reads one integer block from the front of `in`. Requires: `out` has a block's size.
[[nodiscard]] bool ReadIntegers(WireReader& in, MutableWords out);

constexpr bool IsBlockSize(size_t count) { return count != 0 && count <= kMaxBlockValues; }

// The next tag, or zero if there is none.
inline unsigned PeekTag(WireReader in) { return in.Fixed<uint8_t>(); }

// Moves past the next tag if it is `tag`, which is not zero.
inline bool TakeTag(BlockTag tag, WireReader& in) {
  return PeekTag(in) == tag && !in.Take(1).empty();
}

constexpr int64_t MedianOfThree(int64_t a, int64_t b, int64_t c) {
  return std::max(std::min(a, b), std::min(std::max(a, b), c));
}

}  // namespace varve::compression
