#include "query/syntax/literals.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdlib>

#include "engine/base/error.h"
#include "engine/base/time.h"
#include "query/answer.h"

namespace varve::query {
namespace {

struct Unit {
  std::string_view name;
  int64_t milliseconds;
};

constexpr int64_t kDayMs = 86'400'000;
constexpr Unit kUnits[] = {{"y", 365 * kDayMs}, {"w", 7 * kDayMs}, {"d", kDayMs}, {"h", 3'600'000},
                           {"m", 60'000},       {"s", 1000},       {"ms", 1}};

constexpr std::string_view kEscapeLetters = "abfnrtv\\";
constexpr std::string_view kEscapedBytes = "\a\b\f\n\r\t\v\\";

template <typename T>
std::optional<T> ReadInteger(std::string_view text, int base) {
  T value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value, base);
  if (error != std::errc() || end != text.end()) return std::nullopt;
  return value;
}

bool IsCodePoint(uint32_t code) { return code < 0xd800 || (code >= 0xe000 && code <= 0x10ffff); }

// The bytes of the character that starts `text`, or 0 if it is not UTF-8.
size_t CharacterSize(std::string_view text) {
  const auto lead = static_cast<uint8_t>(text[0]);
  const size_t size = std::countl_one(lead);
  if (size == 0) return 1;
  if (size == 1 || size > 4 || size > text.size()) return 0;
  uint32_t code = lead & (0x7f >> size);
  for (const char c : text.substr(1, size - 1)) {
    if ((c & 0xc0) != 0x80) return 0;
    code = code << 6 | (c & 0x3f);
  }
  constexpr uint32_t kSmallest[] = {0, 0, 0x80, 0x800, 0x10000};
  return code >= kSmallest[size] && IsCodePoint(code) ? size : 0;
}

void AppendCharacter(uint32_t code, std::string& out) {
  const int trailing = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
  constexpr uint32_t kLeads[] = {0, 0xc0, 0xe0, 0xf0};
  out += static_cast<char>(kLeads[trailing] | code >> (6 * trailing));
  for (int i = trailing; i-- > 0;) out += static_cast<char>(0x80 | (code >> (6 * i) & 0x3f));
}

// Consumes what follows a backslash.
Status ReadEscape(std::string_view& rest, char quote, std::string& out) {
  const char letter = rest[0];
  if (const size_t index = kEscapeLetters.find(letter);
      index != std::string_view::npos || letter == quote) {
    out += letter == quote ? quote : kEscapedBytes[index];
    rest.remove_prefix(1);
    return {};
  }
  const bool octal = letter >= '0' && letter <= '7';
  const size_t digits = octal ? 3 : letter == 'x' ? 2 : letter == 'u' ? 4 : letter == 'U' ? 8 : 0;
  if (digits == 0) {
    return Error(StatusCode::kInvalid,
                 "unknown escape sequence: a backslash before {}; double it, or use backticks",
                 Quote(rest.substr(0, std::max<size_t>(1, CharacterSize(rest)))));
  }
  if (!octal) rest.remove_prefix(1);
  const auto code = ReadInteger<uint32_t>(rest.substr(0, digits), octal ? 8 : 16);
  const bool is_byte = digits < 4;
  if (rest.size() < digits || !code || (is_byte ? *code > 0xff : !IsCodePoint(*code))) {
    return {StatusCode::kInvalid, "invalid numeric escape sequence"};
  }
  if (is_byte) {
    out += static_cast<char>(*code);
  } else {
    AppendCharacter(*code, out);
  }
  rest.remove_prefix(digits);
  return {};
}

}  // namespace

bool IsUtf8(std::string_view text) {
  while (!text.empty()) {
    const size_t size = CharacterSize(text);
    if (size == 0) return false;
    text.remove_prefix(size);
  }
  return true;
}

bool EqualsIgnoringCase(std::string_view text, std::string_view lower) {
  return std::ranges::equal(text, lower, {},
                            [](char c) { return c >= 'A' && c <= 'Z' ? c | 0x20 : c; });
}

std::optional<double> ReadNumber(std::string_view text) {
  const bool hexadecimal = EqualsIgnoringCase(text.substr(0, 2), "0x");
  const auto is_digit = [&](size_t i) {
    return i < text.size() && (hexadecimal ? text[i] != '_' : IsDigit(text[i]));
  };
  std::string digits;
  for (size_t i = hexadecimal ? 2 : 0; i < text.size(); ++i) {
    if (text[i] != '_') {
      digits += text[i];
    } else if (!is_digit(i - 1) || !is_digit(i + 1)) {
      return std::nullopt;
    }
  }
  if (hexadecimal || digits.starts_with('0')) {
    const auto whole = ReadInteger<int64_t>(digits, hexadecimal ? 16 : 8);
    if (whole || hexadecimal) return whole;
  }
  // Unlike from_chars, this takes a number too small to hold for 0.
  char* end = nullptr;
  const double value = std::strtod(digits.c_str(), &end);
  if (end != digits.c_str() + digits.size() || std::isinf(value)) return std::nullopt;
  return value;
}

Result<int64_t> ReadDurationMs(std::string_view text) {
  constexpr uint64_t kLongestMs = kMaxTimestamp / kNanosPerMilli;
  uint64_t total = 0;
  const Unit* unit = std::begin(kUnits);
  const char* next = text.begin();
  do {
    const char* const letters = std::find_if_not(next, text.end(), IsDigit);
    const std::string_view digits(next, letters);
    next = std::find_if(letters, text.end(), IsDigit);
    unit = std::ranges::find(unit, std::end(kUnits), std::string_view(letters, next), &Unit::name);
    if (digits.empty() || unit == std::end(kUnits)) {
      return Error(StatusCode::kInvalid, "not a valid duration string: {}", Excerpt(text));
    }
    const auto count = ReadInteger<uint64_t>(digits, 10);
    if (!count || *count > (kLongestMs - total) / unit->milliseconds) {
      return Error(StatusCode::kInvalid, "duration out of range: {} is over 292 years",
                   Excerpt(text));
    }
    total += *count * unit++->milliseconds;
  } while (next != text.end());
  return static_cast<int64_t>(total);
}

Result<std::string> ReadString(std::string_view quoted) {
  std::string_view rest = quoted.substr(1, quoted.size() - 2);
  if (!IsUtf8(rest)) return Status(StatusCode::kInvalid, "invalid UTF-8 in string");
  std::string value;
  while (quoted[0] != '`') {
    const size_t backslash = rest.find('\\');
    if (backslash == std::string_view::npos) break;
    value += rest.substr(0, backslash);
    rest.remove_prefix(backslash + 1);
    VARVE_TRY(ReadEscape(rest, quoted[0], value));
  }
  value += rest;
  return value;
}

std::string SpellValue(double value) {
  char text[kMaxValueChars];
  return {text, PrintValue(value, text)};
}

std::string SpellDecimal(double value) {
  std::string digits = SpellValue(value);
  const size_t mark = digits.find('e');
  if (mark == std::string::npos) return digits;
  const int exponent = std::stoi(digits.substr(mark + 1));
  digits.resize(mark);
  std::erase_if(digits, [](char c) { return !IsDigit(c); });
  if (exponent < 0) {
    digits = "0." + std::string(-exponent - 1, '0') + digits;
  } else {
    digits.resize(exponent + 1, '0');
  }
  return value < 0 ? '-' + digits : digits;
}

std::string SpellDuration(int64_t milliseconds) {
  if (milliseconds == 0) return "0s";
  std::string text(milliseconds < 0 ? 1 : 0, '-');
  int64_t rest = std::abs(milliseconds);
  for (const auto& [name, size] : kUnits) {
    // 90d reads better than 12w6d.
    if (rest < size || (size > kDayMs && rest % size != 0)) continue;
    text.append(std::to_string(rest / size)).append(name);
    rest %= size;
  }
  return text;
}

std::string Quote(std::string_view text) {
  std::string quoted(1, '"');
  while (!text.empty()) {
    const size_t size = CharacterSize(text);
    const auto byte = static_cast<uint8_t>(text[0]);
    if (const size_t index = kEscapedBytes.find(text[0]); index != std::string_view::npos) {
      quoted.append({'\\', kEscapeLetters[index]});
    } else if (byte == '"') {
      quoted += "\\\"";
    } else if (size == 0 || byte < ' ' || byte == 0x7f) {
      quoted += fmt::format("\\x{:02x}", byte);
    } else {
      quoted += text.substr(0, size);
    }
    text.remove_prefix(std::max<size_t>(size, 1));
  }
  return quoted + '"';
}

std::string SpellLabelName(std::string_view name) {
  const bool plain = !name.empty() && IsLetter(name[0]) && std::ranges::all_of(name, IsWordChar);
  return plain ? std::string(name) : Quote(name);
}

std::string Excerpt(std::string_view text) {
  constexpr size_t kMaxBytes = 200;
  return text.size() <= kMaxBytes ? Quote(text) : Quote(text.substr(0, kMaxBytes)) + "...";
}

std::string SpellPosition(std::string_view query, size_t position) {
  const std::string_view before = query.substr(0, position);
  const size_t line_start = before.rfind('\n') + 1;
  return fmt::format("{}:{}", std::ranges::count(before, '\n') + 1, position - line_start + 1);
}

Status ParseError(std::string_view query, size_t position, std::string_view cause) {
  return Error(StatusCode::kInvalid, "{}: parse error: {}", SpellPosition(query, position), cause);
}

}  // namespace varve::query
