#pragma once

// Codes integers by their offsets from a centre. An offset's noisy low bits are packed, and the
// rest becomes a token (token_histogram.h). Tokens are coded with tabled asymmetric numeral
// systems, which spend a fraction of a bit on a likely token and decode with one table look-up
// each.

#include <cstdint>

#include "compression/kernels.h"
#include "compression/token_histogram.h"

namespace varve::compression {

// Token i belongs to state i % kStates. The states' look-ups overlap, and one load feeds them all.
inline constexpr size_t kStates = 6;
static_assert(kStates * kMaxTableLog <= kMaxPackedWidth);

// Lets a block's last round of states, and its last vector, be whole.
inline constexpr size_t kTokenPadding = 64;
using TokenArray = std::array<uint8_t, kMaxBlockValues + kTokenPadding>;

// The values must outlive it.
class EntropyEncoder {
 public:
  // Requires: `values` is not empty.
  EntropyEncoder(Words values, int64_t centre);

  size_t estimated_bytes() const { return estimated_bytes_; }

  void Write(Bytes& out) const;

 private:
  Words values_;
  int64_t centre_;
  unsigned shift_;
  size_t estimated_bytes_;
  TokenHistogram histogram_;
  TokenArray tokens_;
};

// Reads the values that an EntropyEncoder wrote.
[[nodiscard]] bool ReadEntropyCoded(WireReader& in, int64_t centre, MutableWords values);

}  // namespace varve::compression
