#pragma once

// Most measured floats were born as short decimals. This codec stores each as an integer over the
// block's power of ten, and a correction to the bits of that quotient. The correction is zero for
// a true decimal, small after a little arithmetic, and large for anything else, such as NaN or -0:
// so every float survives, and a stray one costs only its own bytes.

#include <span>

#include "compression/kernels.h"

namespace varve::compression {

struct DecimalGuess {
  unsigned exponent;
  unsigned miss_percent;  // How many of the values are nowhere near a decimal of that exponent.
};

// Judges by a sample.
DecimalGuess GuessDecimals(std::span<const double> values);

// Writes a whole float block. Whole numbers come out as a plain integer block.
void EncodeDecimals(std::span<const double> values, unsigned exponent, Effort effort, Bytes& out);

// Reads such a block, tag included, as the floats' bits.
[[nodiscard]] bool ReadDecimals(WireReader& in, MutableWords floats);

}  // namespace varve::compression
