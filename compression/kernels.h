#pragma once

// The codecs' loops over arrays, compiled once for each instruction set. All integer arithmetic
// wraps, and every set gives the same results.

#include <array>
#include <cstdint>
#include <span>

#include "compression/bit_stream.h"

namespace varve::compression {

using Words = std::span<const int64_t>;
using MutableWords = std::span<int64_t>;

// Room for one block's values. Declare it without an initializer: zeroing costs as much as coding.
template <typename T>
struct alignas(64) Scratch {
  std::span<T> first(size_t count) { return {items.data(), count}; }

  std::array<T, kMaxBlockValues> items;
};

constexpr int64_t WrappingAdd(int64_t a, int64_t b) {
  return static_cast<int64_t>(static_cast<uint64_t>(a) + static_cast<uint64_t>(b));
}
constexpr int64_t WrappingSub(int64_t a, int64_t b) {
  return static_cast<int64_t>(static_cast<uint64_t>(a) - static_cast<uint64_t>(b));
}
constexpr uint64_t Magnitude(int64_t value) { return value < 0 ? WrappingSub(0, value) : value; }

struct Range {
  // The bits that an offset from `min` needs.
  unsigned width() const { return std::bit_width(static_cast<uint64_t>(WrappingSub(max, min))); }

  int64_t min;
  int64_t max;
};

// How values lie around a centre.
struct Spread {
  size_t hits;  // Values equal to it.
  size_t bits;  // The sum of log2(2 * distance + 1), which follows their entropy.
};

// What scaling floats to integers left over.
struct DecimalFit {
  size_t inexact;  // Values that need a correction.
  size_t misses;   // Those whose correction is over kNearUlps.
};

// A sum or mean of a few short decimals is rarely further than this from one.
inline constexpr int64_t kNearUlps = 4;

struct Kernels {
  // Requires: `values` is not empty.
  Range (*range)(Words values);
  Spread (*spread)(Words values, int64_t centre);

  // out[i] = values[i + 1] - values[i].
  void (*difference)(Words values, int64_t* out);
  // Replaces each value by `start` plus the sum of (value + bias) up to it.
  void (*accumulate)(MutableWords values, int64_t start, int64_t bias);
  // out[i] = start + i * step.
  void (*fill_line)(MutableWords out, int64_t start, int64_t step);
  // value = value * factor + offset.
  void (*scale)(MutableWords values, int64_t factor, int64_t offset);
  // Undoes `scale`, and tells whether `factor` divided everything. Requires: factor > 0.
  bool (*unscale)(Words values, int64_t factor, int64_t offset, int64_t* out);

  // Writes each value's offset from `base` in `width` bits, 1 to kMaxPackedWidth.
  void (*pack)(Words values, int64_t base, unsigned width, Bytes& out);
  bool (*unpack)(WireReader& in, int64_t base, unsigned width, MutableWords out);

  // Rounds value * power to an integer, or gives 0 where that is not below `limit` in magnitude.
  // A correction is the value's bits less those of integer / power.
  DecimalFit (*to_decimals)(std::span<const double> values, double power, double limit,
                            int64_t* integers, int64_t* corrections);
  // Replaces each integer by the bits of integer / power.
  void (*from_decimals)(MutableWords values, double power);
  // values[i] += addends[i].
  void (*add)(MutableWords values, const int64_t* addends);

  // Drops the zero bits that all floats end in, returning their count, and moves the sign to the
  // lowest bit. Floats of like magnitude become like integers.
  unsigned (*fold_floats)(Words floats, int64_t* out);
  void (*unfold_floats)(MutableWords values, unsigned zeros);

  // The token of each value's offset from `centre`; see token_histogram.h.
  void (*tokenize)(Words values, int64_t centre, uint8_t* tokens);
};

// The kernels for this processor.
const Kernels& Simd();

}  // namespace varve::compression
