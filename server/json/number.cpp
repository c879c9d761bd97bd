#include "server/json/number.h"

#include <dragonbox/dragonbox.h>

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <cstring>

#include "query/answer.h"

namespace varve::server::json {
namespace {

static_assert(std::endian::native == std::endian::little);

// Enough for the places of a value that has a whole part, and at most 17 digits in all.
constexpr auto kPowersOfTen = [] {
  std::array<uint64_t, 17> powers = {1};
  for (size_t i = 1; i < powers.size(); ++i) powers[i] = 10 * powers[i - 1];
  return powers;
}();
constexpr uint64_t kGroup = kPowersOfTen[8];

// Writes the last `count` of a group's eight digits, and scribbles on the rest of eight bytes. Each
// step halves every run of digits at once, dividing by a multiplication.
char* PrintGroup(uint32_t group, int count, char* out) {
  const uint64_t fours = group / 10'000 | uint64_t{group % 10'000} << 32;
  const uint64_t hundreds = (fours * 10'486 >> 20) & 0x0000007f0000007f;
  const uint64_t twos = hundreds | (fours - 100 * hundreds) << 16;
  const uint64_t tens = (twos * 103 >> 10) & 0x000f000f000f000f;
  const uint64_t digits = tens | (twos - 10 * tens) << 8;
  const uint64_t text = (digits | 0x3030303030303030) >> 8 * (8 - count);
  std::memcpy(out, &text, sizeof(text));
  return out + count;
}

// The shortest decimals that read back as `size`, whose whole part is `whole`.
char* PrintDecimals(double size, uint64_t whole, char* out) {
  namespace dragonbox = jkj::dragonbox;
  const auto [digits, exponent] = dragonbox::to_decimal(size, dragonbox::policy::sign::ignore);
  const int places = -exponent;
  const uint64_t decimals = whole == 0 ? digits : digits - whole * kPowersOfTen[places];
  if (places > 16) out = PrintGroup(decimals / kGroup / kGroup, places - 16, out);
  if (places > 8) out = PrintGroup(decimals / kGroup % kGroup, std::min(places - 8, 8), out);
  return PrintGroup(decimals % kGroup, std::min(places, 8), out);
}

}  // namespace

char* PrintNumber(double value, char* out) {
  const double size = std::abs(value);
  if (!(size < 0x1p53) || (size < 1e-6 && size != 0)) [[unlikely]] {
    return query::PrintValue(value, out);
  }
  *out = '-';
  const auto whole = static_cast<int64_t>(size);
  out = std::to_chars(out + (std::signbit(value) ? 1 : 0), out + query::kMaxValueChars,
                      static_cast<uint64_t>(whole))
            .ptr;
  if (static_cast<double>(whole) == size) return out;
  *out = '.';
  return PrintDecimals(size, whole, out + 1);
}

}  // namespace varve::server::json
