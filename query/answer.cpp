#include "query/answer.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <string_view>

namespace varve::query {

char* PrintValue(double value, char* out) {
  char* const end = out + kMaxValueChars;
  const double size = std::abs(value);
  if (size >= 1 && size < 0x1p53) {
    // Most values are whole, and integers print several times faster.
    const auto whole = static_cast<int64_t>(value);
    if (static_cast<double>(whole) == value) return std::to_chars(out, end, whole).ptr;
  }
  if (!std::isfinite(value)) {
    const std::string_view word = std::isnan(value) ? "NaN" : value > 0 ? "+Inf" : "-Inf";
    return std::ranges::copy(word, out).out;
  }
  if (size == 0 || (size >= 1e-6 && size < 0x1p53)) {
    return std::to_chars(out, end, value, std::chars_format::fixed).ptr;
  }
  char* const last = std::to_chars(out, end, value, std::chars_format::scientific).ptr;
  if (size < 1e-6 || size >= 1e21) return last;

  // The fixed format would print every exact digit here, where zeros are wanted after the shortest.
  int exponent = 0;
  std::from_chars(last - 2, last, exponent);
  char* const units = out + (value < 0 ? 1 : 0) + exponent;
  std::fill(std::remove(out, last - 4, '.'), units + 1, '0');
  return units + 1;
}

}  // namespace varve::query
