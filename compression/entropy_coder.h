#pragma once

// Codes integers as tokens (token_histogram.h) with tabled asymmetric numeral systems, which spend
// a fraction of a bit on a likely token and decode with one table look-up each.

#include <cstdint>

#include "compression/kernels.h"
#include "compression/token_histogram.h"

namespace varve::compression {

// Codes the offsets of values from a centre. The values must outlive it.
class EntropyEncoder {
 public:
  // Requires: `values` is not empty.
  EntropyEncoder(Words values, int64_t centre);

  size_t estimated_bytes() const { return estimated_bytes_; }

  void Write(Bytes& out) const;

 private:
  Words values_;
  int64_t centre_;
  size_t estimated_bytes_;
  TokenHistogram histogram_;
  Scratch<uint8_t> tokens_;
};

// Reads the offsets that an EntropyEncoder wrote.
[[nodiscard]] bool ReadEntropyCoded(WireReader& in, MutableWords offsets);

}  // namespace varve::compression
