#pragma once

// Packs one block of a column with whichever codec suits it best. Every bit survives.
//
// An encoder takes 1 to kMaxBlockValues values and appends to `out`. A block records neither its
// length in bytes nor its count of values: the caller keeps both, hands the decoder exactly the
// block, and sizes `out` to the count. A decoder returns false for a malformed block, leaving `out`
// unspecified, and touches nothing outside `block` and `out`. All functions are thread-safe.
// A numeric block is never more than three bytes longer than its values.

#include <cstdint>
#include <span>
#include <string_view>

#include "compression/buffer.h"

namespace varve::compression {

// Long enough to spread a block's header thin, short enough that reading one sample is cheap.
inline constexpr size_t kMaxBlockValues = 1024;

enum class Effort : uint8_t {
  kFast,  // For data that will soon be rewritten: no entropy coding, and little searching.
  kBest,
};

// Times may come in any order, though steady rising ones pack best.
void EncodeTimestamps(std::span<const int64_t> times, Effort effort, Bytes& out);
[[nodiscard]] bool DecodeTimestamps(std::string_view block, std::span<int64_t> out);

// Arithmetic wraps, so this serves unsigned values and any other 64-bit words too.
void EncodeIntegers(std::span<const int64_t> values, Effort effort, Bytes& out);
[[nodiscard]] bool DecodeIntegers(std::string_view block, std::span<int64_t> out);
// Decodes a block of EncodeIntegers to the nearest double of each signed value.
[[nodiscard]] bool DecodeIntegersAsFloats(std::string_view block, std::span<double> out);

void EncodeFloats(std::span<const double> values, Effort effort, Bytes& out);
[[nodiscard]] bool DecodeFloats(std::string_view block, std::span<double> out);

// Each value is 0 or 1.
void EncodeBooleans(std::span<const int64_t> values, Effort effort, Bytes& out);
[[nodiscard]] bool DecodeBooleans(std::string_view block, std::span<int64_t> out);

// Where a decoded string lies in the caller's pool. Equal strings may share a place.
struct TextRef {
  uint32_t offset;
  uint32_t size;

  std::string_view In(std::string_view pool) const { return pool.substr(offset, size); }
};

void EncodeStrings(std::span<const TextRef> values, std::string_view pool, Effort effort,
                   Bytes& out);
// Appends the text to `pool`. Also fails if the pool would outgrow a TextRef's reach.
[[nodiscard]] bool DecodeStrings(std::string_view block, std::span<TextRef> out, Bytes& pool);

}  // namespace varve::compression
