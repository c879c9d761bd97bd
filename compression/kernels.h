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

inline Words BitsOf(std::span<const double> floats) {
  return {reinterpret_cast<const int64_t*>(floats.data()), floats.size()};
}
inline MutableWords MutableBitsOf(std::span<double> floats) {
  return {reinterpret_cast<int64_t*>(floats.data()), floats.size()};
}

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
  uint64_t length() const { return WrappingSub(max, min); }
  // The bits that an offset from `min` needs.
  unsigned width() const { return std::bit_width(length()); }

  int64_t min;
  int64_t max;
};

// The ranges of a column's differences, by order. An order with no differences has {0, 0}.
using Survey = std::array<Range, kMaxOrder + 1>;

// How values lie around a centre.
struct Spread {
  size_t hits;  // Values equal to it.
  size_t bits;  // The sum of log2(2 * distance + 1), which follows their entropy.
};

// How an integer stands for a float: it is divided by `power`, and perhaps rounded to a float32.
struct DecimalScale {
  double power = 1;
  bool single = false;
};

// What scaling floats to integers left over.
struct DecimalFit {
  size_t inexact;  // Values that need a correction.
  size_t misses;   // Those whose correction is over kNearUlps.
};

// A sum or mean of a few short decimals is rarely further than this from one.
inline constexpr int64_t kNearUlps = 4;

// An `out` that is a pointer may not overlap the input.
struct Kernels {
  // These require that `values` is not empty.
  Range (*range)(Words values);
  Survey (*survey)(Words values);
  Spread (*spread)(Words values, int64_t centre);
  uint64_t (*any_bits)(Words values);
  size_t (*count_below)(Words values, int64_t limit);

  // Writes the values.size() - order differences of order 1 or 2.
  void (*difference)(Words values, size_t order, int64_t* out);
  // Replaces each value by `start` plus the sum of the values up to it.
  void (*accumulate)(MutableWords values, int64_t start);
  // out[i] = start + i * step.
  void (*fill_line)(MutableWords out, int64_t start, int64_t step);
  // values[i] += addends[i].
  void (*add)(MutableWords values, const int64_t* addends);
  // value = value * factor + offset.
  void (*scale)(MutableWords values, int64_t factor, int64_t offset);
  // Undoes `scale`, and tells whether `factor` divided everything. Requires: factor > 0.
  bool (*unscale)(Words values, int64_t factor, int64_t offset, int64_t* out);

  // Writes the low `width` bits, up to kMaxPackedWidth, of each value's offset from `base`.
  void (*pack)(Words values, int64_t base, unsigned width, Bytes& out);
  bool (*unpack)(WireReader& in, int64_t base, unsigned width, MutableWords out);

  // Rounds value * power to an integer, or gives 0 where that is not below `limit` in magnitude.
  // A correction is the value's bits less those of the float that the integer stands for.
  DecimalFit (*to_decimals)(std::span<const double> values, DecimalScale scale, double limit,
                            int64_t* integers, int64_t* corrections);
  // Replaces each integer by the bits of the float that it stands for.
  void (*from_decimals)(MutableWords values, DecimalScale scale);

  // out = (bits << 1 >> shift) | sign, so that floats of like magnitude become like integers.
  void (*fold_floats)(Words floats, unsigned shift, int64_t* out);
  void (*unfold_floats)(MutableWords values, unsigned shift);

  // The token (token_histogram.h) of each (value - centre) >> shift.
  void (*tokenize)(Words values, int64_t centre, unsigned shift, uint8_t* tokens);
  // values[i] += (tokens[i] - kZeroToken) << shift.
  void (*add_tokens)(MutableWords values, const uint8_t* tokens, unsigned shift);
};

// Asks Highway for the kernels that suit this processor.
const Kernels* DispatchKernels();

// The kernels in use. Asking once matters, since a dispatch takes as long as a short block's loop.
// Only tests assign to it.
inline const Kernels*& ActiveKernels() {
  static const Kernels* kernels = DispatchKernels();
  return kernels;
}

inline const Kernels& Simd() { return *ActiveKernels(); }

}  // namespace varve::compression
