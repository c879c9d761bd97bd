#pragma once

// The alphabet of the entropy coder, and how often a block uses each of its tokens.
//
// A token stands for a bucket of offsets from a centre. Offsets -8 to 7 have a bucket each; beyond
// them a bucket is half an octave, and raw extra bits tell the place in it. So 256 tokens cover
// every 64-bit value, and an outlier costs only its own bits.

#include <array>
#include <cstdint>
#include <span>

#include "compression/bit_stream.h"

namespace varve::compression {

inline constexpr unsigned kTokenCount = 256;
inline constexpr unsigned kZeroToken = 128;
inline constexpr unsigned kExactTokens = 8;  // On each side.

struct Buckets {
  std::array<int64_t, kTokenCount> lowest;
  std::array<uint8_t, kTokenCount> extra_bits;
};

inline constexpr Buckets kBuckets = [] {
  Buckets buckets{};
  uint64_t lowest = 0;
  for (unsigned rank = 0; rank < kZeroToken; ++rank) {
    const unsigned bits = rank < kExactTokens ? 0 : std::bit_width(lowest) - 2;
    const uint64_t next = lowest + (uint64_t{1} << bits);
    buckets.lowest[kZeroToken + rank] = static_cast<int64_t>(lowest);
    buckets.lowest[kZeroToken - 1 - rank] = static_cast<int64_t>(0 - next);
    buckets.extra_bits[kZeroToken + rank] = buckets.extra_bits[kZeroToken - 1 - rank] = bits;
    lowest = next;
  }
  return buckets;
}();

// A coding table has 2^5 to 2^8 slots. Each block builds its own, so a larger one would cost more
// time than it saves space.
inline constexpr unsigned kMinTableLog = 5;
inline constexpr unsigned kMaxTableLog = 8;
inline constexpr unsigned kMaxTableSlots = 1U << kMaxTableLog;

// Shares out the slots of a coding table among the tokens that occur.
class TokenHistogram {
 public:
  struct Share {
    uint8_t token;
    uint16_t slots;
  };

  // Fits the shares to `tokens`, and returns about how many bits the histogram, the tokens and
  // their extra bits will take. Requires: `tokens` is not empty.
  size_t Fit(std::span<const uint8_t> tokens);

  void Write(BitWriter& writer) const;
  [[nodiscard]] bool Read(BitReader& reader);

  unsigned table_log() const { return table_log_; }
  unsigned table_slots() const { return 1U << table_log_; }
  // In order of token. Their slots sum to table_slots().
  std::span<const Share> shares() const { return {shares_.data(), size_}; }

  // Whether any token has extra bits.
  bool HasWideTokens() const {
    return shares().front().token < kZeroToken - kExactTokens ||
           shares().back().token >= kZeroToken + kExactTokens;
  }

 private:
  void ShareSlots(std::span<const uint16_t> counts, size_t total);

  unsigned table_log_;
  size_t size_;
  std::array<Share, kTokenCount> shares_;
};

}  // namespace varve::compression
