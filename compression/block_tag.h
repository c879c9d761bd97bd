#pragma once

// The first byte of a numeric block, which names its codec. docs/formats/blocks.md has the layouts.

#include <cstdint>

#include "compression/buffer.h"

namespace varve::compression {

// How many times a column may be differenced. Order 2 is delta-of-delta.
inline constexpr size_t kMaxOrder = 2;

// The widest field that one unaligned 64-bit load always holds. Wider data is stored raw.
inline constexpr unsigned kMaxPackedWidth = 56;

// The most digits after the point that the decimal codec takes: 1e22 is the last exact power of
// ten.
inline constexpr unsigned kMaxExponent = 22;

// Some tags start a range, and the offset into it is a parameter.
enum BlockTag : uint8_t {
  kPackedTag = 0,     // + order * (kMaxPackedWidth + 1) + width
  kEntropyTag = 171,  // + order
  kRawTag = 174,
  kPatchedTag = 175,
  kScaledTag = 176,
  kSmallConstantTag = 177,  // + the value
  // Only float blocks.
  kDecimalTag = 200,           // + exponent
  kCorrectedDecimalTag = 223,  // + exponent
  kFloatBitsTag = 246,
  kGorillaTag = 247,
  kDictionaryTag = 248,
  kSingleDecimalTag = 249,
  // Only timestamp blocks.
  kGridTag = 250,
};

inline void PutTag(unsigned tag, Bytes& out) { out.push_back(static_cast<char>(tag)); }

}  // namespace varve::compression
