#pragma once

// Most measured floats were born as short decimals. This codec stores each as an integer over the
// block's power of ten, and a correction to the bits of that quotient. The correction is zero for
// a true decimal, small after a little arithmetic, and large for anything else, such as NaN or -0:
// so every float survives, and a stray one costs only its own bytes.

#include <span>

#include "compression/kernels.h"

namespace varve::compression {

// The low bits of a float64 that are zero if it was a float32.
inline constexpr unsigned kBitsBeyondSingle = 52 - 23;

// Whether the floats, but for strays, seem to have been float32.
bool LooksSingle(Words floats);

struct DecimalForm {
  unsigned exponent = 0;
  bool single = false;  // The decimals were held as float32 on their way here.
};

// A column split into integers and corrections. The values must outlive it.
class DecimalEncoder {
 public:
  // Chooses the form by a sample of the values.
  explicit DecimalEncoder(std::span<const double> values);

  // About how many of the values are nowhere near a decimal, and how many are not exactly one.
  unsigned miss_percent() const { return fit_.misses * 100 / sampled_; }
  bool looks_exact() const { return fit_.inexact == 0; }

  // Writes a whole float block. Whole numbers come out as a plain integer block.
  void Write(Effort effort, Bytes& out);

 private:
  DecimalFit Split(std::span<const double> values, DecimalForm form);
  void Search(std::span<const double> sample, bool single);
  void BridgeMisses();

  std::span<const double> values_;
  size_t sampled_;
  DecimalForm form_;
  DecimalFit fit_;  // Of the sample.
  bool is_split_;   // Whether the arrays hold all the values, in form_.
  Scratch<int64_t> integers_;
  Scratch<int64_t> corrections_;
};

// Reads such a block, tag included, as the floats' bits.
[[nodiscard]] bool ReadDecimals(WireReader& in, MutableWords floats);

}  // namespace varve::compression
