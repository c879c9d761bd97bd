#pragma once

// The primitives of every stored format: little-endian fixed-width numbers, LEB128 varints and
// length-prefixed text.

#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "compression/buffer.h"

namespace varve {

static_assert(std::endian::native == std::endian::little, "stored formats are little-endian");

inline constexpr size_t kMaxVarintBytes = 10;

// Maps 0, -1, 1, -2, ... to 0, 1, 2, 3, ..., so that numbers near zero are short.
constexpr uint64_t ZigZag(int64_t value) {
  return (static_cast<uint64_t>(value) << 1) ^ static_cast<uint64_t>(value >> 63);
}
constexpr int64_t UnZigZag(uint64_t value) {
  return static_cast<int64_t>((value >> 1) ^ (0 - (value & 1)));
}

template <typename T>
T LoadFixed(const char* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

template <typename T>
void PutFixed(T value, Bytes& out) {
  std::memcpy(out.Extend(sizeof value), &value, sizeof value);
}

inline void PutVarint(uint64_t value, Bytes& out) {
  char* next = out.Extend(kMaxVarintBytes);
  for (; value >= 0x80; value >>= 7) *next++ = static_cast<char>(value | 0x80);
  *next++ = static_cast<char>(value);
  out.resize(next - out.data());
}

inline void PutSignedVarint(int64_t value, Bytes& out) { PutVarint(ZigZag(value), out); }

inline void PutText(std::string_view text, Bytes& out) {
  PutVarint(text.size(), out);
  out.Append(text);
}

// Reads what the Put functions wrote. A read past the end yields zero or nothing and turns ok()
// false for good, so a caller may check once after a run of reads.
class WireReader {
 public:
  explicit WireReader(std::string_view bytes)
      : next_(bytes.data()), end_(bytes.data() + bytes.size()) {}

  bool ok() const { return ok_; }
  bool empty() const { return next_ == end_; }
  // Whether every read succeeded and nothing is left.
  bool done() const { return ok_ && empty(); }
  std::string_view rest() const { return {next_, end_}; }

  void Fail() {
    ok_ = false;
    next_ = end_;
  }

  uint64_t Varint() {
    uint64_t value = 0;
    for (int shift = 0; shift < 64 && next_ != end_; shift += 7) {
      const auto byte = static_cast<uint8_t>(*next_++);
      value |= uint64_t{byte & 0x7fU} << shift;
      if (byte < 0x80) return value;
    }
    Fail();
    return 0;
  }

  int64_t SignedVarint() { return UnZigZag(Varint()); }

  // The length of a list whose items take a byte or more each, so it is safe to allocate for.
  size_t Count() {
    const uint64_t count = Varint();
    if (count <= rest().size()) return count;
    Fail();
    return 0;
  }

  std::string_view Take(uint64_t size) {
    if (size > rest().size()) {
      Fail();
      return {};
    }
    next_ += size;
    return {next_ - size, size};
  }

  std::string_view Text() { return Take(Varint()); }

  template <typename T>
  T Fixed() {
    const std::string_view bytes = Take(sizeof(T));
    return bytes.empty() ? T{} : LoadFixed<T>(bytes.data());
  }

 private:
  const char* next_;
  const char* end_;
  bool ok_ = true;
};

}  // namespace varve
