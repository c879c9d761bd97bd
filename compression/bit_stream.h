#pragma once

// Streams of bit fields, least significant bit first. Neither side checks bounds field by field:
// the writer reserves room in advance, and the reader works on a padded copy.

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>

#include "compression/block.h"
#include "compression/block_tag.h"
#include "compression/wire.h"

namespace varve::compression {

// No codec writes or reads more than this for one block, even a malformed one: the worst takes
// under 80 bits a value, and a histogram.
inline constexpr size_t kMaxStreamBytes = kMaxBlockValues * 12;

// Requires: width < 64.
constexpr uint64_t LowBits(uint64_t value, unsigned width) {
  return value & ((uint64_t{1} << width) - 1);
}

constexpr size_t BytesForBits(size_t bits) { return (bits + 7) / 8; }

// Appends to `out`, which nothing else may touch until Finish().
class BitWriter {
 public:
  BitWriter(Bytes& out, size_t max_bytes)
      : out_(out), next_(out.Extend(max_bytes + sizeof pending_)) {}

  // Requires: width <= kMaxPackedWidth, and `value` fits in it.
  void Put(uint64_t value, unsigned width) {
    pending_ |= value << pending_bits_;
    pending_bits_ += width;
    std::memcpy(next_, &pending_, sizeof pending_);
    next_ += pending_bits_ / 8;
    pending_ >>= pending_bits_ & ~7U;
    pending_bits_ %= 8;
  }

  // The same for widths up to 64.
  void PutWide(uint64_t value, unsigned width) {
    if (width > kMaxPackedWidth) {
      Put(LowBits(value, 32), 32);
      value >>= 32;
      width -= 32;
    }
    Put(value, width);
  }

  // Pads the last byte with zeros.
  void Finish() { out_.resize(next_ - out_.data() + BytesForBits(pending_bits_)); }

 private:
  Bytes& out_;
  char* next_;
  uint64_t pending_ = 0;
  unsigned pending_bits_ = 0;
};

// Reads the bits at the front of a WireReader. Past their end it yields junk, and Finish() fails.
// The copy is the thread's, so a thread reads one stream at a time.
class BitReader {
 public:
  explicit BitReader(const WireReader& in, size_t max_bytes = kMaxStreamBytes) {
    constexpr size_t kPaddingBytes = 512;  // A load of the longest vector there is, and then some.
    alignas(64) static thread_local std::array<char, kMaxStreamBytes + kPaddingBytes> copy;
    std::copy_n(in.rest().data(), std::min(in.rest().size(), max_bytes), copy.data());
    bytes_ = copy.data();
  }

  // The byte that holds the next bit, and that bit's place in it.
  const char* byte() const { return bytes_ + position_ / 8; }
  unsigned bit() const { return position_ % 8; }

  // The next kMaxPackedWidth bits or more.
  uint64_t Peek() const { return LoadFixed<uint64_t>(byte()) >> bit(); }
  void Skip(size_t width) { position_ += width; }

  // Requires: width <= kMaxPackedWidth.
  uint64_t Get(unsigned width) {
    const uint64_t value = LowBits(Peek(), width);
    Skip(width);
    return value;
  }

  // The same for widths up to 64.
  uint64_t GetWide(unsigned width) {
    if (width <= kMaxPackedWidth) [[likely]] {
      return Get(width);
    }
    const uint64_t low = Get(32);
    return low | Get(width - 32) << 32;
  }

  // Moves `in` past the bytes that were read, and tells whether it had them.
  [[nodiscard]] bool Finish(WireReader& in) const {
    in.Take(BytesForBits(position_));
    return in.ok();
  }

 private:
  const char* bytes_;
  size_t position_ = 0;
};

}  // namespace varve::compression
