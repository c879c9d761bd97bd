#pragma once

// Reads line protocol's values. Each reader returns the position after its value, or null if there
// is none of its kind or it is out of range. The caller judges what follows. Numbers are read from
// a Source or an InnerSource.

#include <array>
#include <bit>
#include <cstdint>
#include <limits>

#include "compression/buffer.h"
#include "engine/model/value.h"
#include "server/protocol/line/source.h"

namespace varve::server::line {

// Any number of this many digits fits 64 bits.
inline constexpr ptrdiff_t kSafeDigits = 19;

template <typename T>
inline constexpr auto kPowersOfTen = [] {
  std::array<T, kSafeDigits + 1> powers{1};
  for (size_t i = 1; i < powers.size(); ++i) powers[i] = powers[i - 1] * 10;
  return powers;
}();

// The number whose eight digits are the bytes of `digits`, the lowest byte first.
inline uint64_t JoinDigits(uint64_t digits) {
  digits = (digits * (1 + (10 << 8)) >> 8) & 0x00ff00ff00ff00ff;
  digits = (digits * (1 + (100 << 16)) >> 16) & 0x0000ffff0000ffff;
  return digits * (1 + (uint64_t{10'000} << 32)) >> 32;
}

// The digits with which a word starts. No branch depends on how many they are.
struct LeadingDigits {
  explicit LeadingDigits(uint64_t word)
      : digits(word ^ 0x3030303030303030),
        others(((digits + 0x7676767676767676) | digits) & 0x8080808080808080) {}

  bool fill_word() const { return others == 0; }
  bool empty() const { return (others & 0x80) != 0; }
  // Both require: !fill_word().
  size_t count() const { return static_cast<unsigned>(std::countr_zero(others)) / 8; }
  uint64_t number() const { return JoinDigits(digits << (63 - std::countr_zero(others)) << 8); }

  uint64_t digits;
  uint64_t others;  // The high bit of each byte that is no digit.
};

// Appends any digits at `at` to `number`, which may wrap.
[[gnu::always_inline]] inline const char* AppendDigits(auto source, const char* at,
                                                       uint64_t& number) {
  for (;; at += 8) {
    const LeadingDigits next(source.PeekWord(at));
    if (!next.fill_word()) {
      number = number * kPowersOfTen<uint64_t>[next.count()] + next.number();
      return at + next.count();
    }
    number = number * kPowersOfTen<uint64_t>[8] + JoinDigits(next.digits);
  }
}

// Whether `digits` is a number that fits 64 bits.
[[gnu::cold]] bool FitsUnsigned(std::string_view digits);

[[gnu::always_inline]] inline const char* ReadUnsigned(auto source, const char* at,
                                                       uint64_t& number) {
  number = 0;
  const char* const after = AppendDigits(source, at, number);
  if (after == at || after - at > kSafeDigits) [[unlikely]] {
    return FitsUnsigned({at, after}) ? after : nullptr;
  }
  return after;
}

[[gnu::always_inline]] inline const char* ReadSigned(auto source, const char* at, int64_t& number) {
  if (const LeadingDigits few(source.PeekWord(at)); !few.empty() && !few.fill_word()) [[likely]] {
    number = static_cast<int64_t>(few.number());
    return at + few.count();
  }
  constexpr uint64_t kMax = std::numeric_limits<int64_t>::max();
  uint64_t magnitude = 0;
  if (source.Peek(at) == '-') [[unlikely]] {
    at = ReadUnsigned(source, at + 1, magnitude);
    number = static_cast<int64_t>(0 - magnitude);
    return magnitude <= kMax + 1 ? at : nullptr;
  }
  at = ReadUnsigned(source, at, magnitude);
  number = static_cast<int64_t>(magnitude);
  return magnitude <= kMax ? at : nullptr;
}

// Reads any finite float.
const char* ReadLongFloat(Source source, const char* at, engine::Word& word);

// Most floats are short decimals. Their digits and their power of ten are both exact as doubles, so
// one division rounds them correctly.
[[gnu::always_inline]] inline const char* ReadFloat(auto source, const char* at,
                                                    engine::Word& word) {
  constexpr ptrdiff_t kExactDigits = std::numeric_limits<double>::digits10;
  const bool negative = source.Peek(at) == '-';
  const char* const first = at + (negative ? 1 : 0);
  uint64_t digits = 0;
  const char* after = AppendDigits(source, first, digits);
  const ptrdiff_t whole = after - first;
  ptrdiff_t decimals = 0;
  if (source.Peek(after) == '.') {
    const char* const fraction = after + 1;
    after = AppendDigits(source, fraction, digits);
    decimals = after - fraction;
  }
  const ptrdiff_t count = whole + decimals;
  if (count == 0 || count > kExactDigits || (source.Peek(after) | 0x20) == 'e') {
    return ReadLongFloat(source, at, word);
  }
  const double value =
      static_cast<double>(static_cast<int64_t>(digits)) / kPowersOfTen<double>[decimals];
  word = std::bit_cast<engine::Word>(std::bit_cast<uint64_t>(value) | uint64_t{negative} << 63);
  return after;
}

const char* ReadBoolean(Source source, const char* at, engine::Word& word);

// Reads any type but a string, suffix included.
[[gnu::always_inline]] inline const char* ReadScalar(engine::ValueType type, auto source,
                                                     const char* at, engine::Word& word) {
  const auto skip = [&](const char* after, char suffix) {
    return after != nullptr && source.Peek(after) == suffix ? after + 1 : nullptr;
  };
  if (type == engine::ValueType::kInteger) return skip(ReadSigned(source, at, word), 'i');
  if (type == engine::ValueType::kFloat) return ReadFloat(source, at, word);
  if (type == engine::ValueType::kBoolean) return ReadBoolean(source, at, word);
  uint64_t number = 0;
  at = ReadUnsigned(source, at, number);
  word = static_cast<engine::Word>(number);
  return skip(at, 'u');
}

// Appends a quoted string's text to `pool`, unchecked, and adds its raw line feeds to `line_feeds`.
const char* ReadString(Source source, const char* at, Bytes& pool, engine::Word& word,
                       uint32_t& line_feeds);

}  // namespace varve::server::line
