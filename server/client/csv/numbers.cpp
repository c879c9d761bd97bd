#include "server/client/csv/numbers.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>

#include "engine/base/error.h"
#include "server/http/text.h"
#include "server/protocol/text.h"

namespace varve::client::csv {
namespace {

using server::EqualsIgnoringCase;
using server::TakePrefix;

constexpr auto kSpaces = std::to_array<std::string_view>({" ", "\u00A0", "\u202F", "\u2009"});
constexpr auto kApostrophes = std::to_array<std::string_view>({"'", "\u2019"});
constexpr auto kCurrencies = std::to_array<std::string_view>({"$", "€", "£", "¥"});
constexpr auto kUnitSigns = std::to_array<std::string_view>({"%", "°"});
constexpr auto kMinusSigns = std::to_array<std::string_view>({"-", "\u2212", "\u2013"});

// Returns the one that was taken, if any.
std::string_view TakeAny(std::string_view& text, std::span<const std::string_view> choices) {
  for (const std::string_view choice : choices) {
    if (TakePrefix(text, choice)) return choice;
  }
  return {};
}

// Takes digits, which may be in groups of three.
void TakeWholePart(std::string_view& text, std::string_view other_mark, std::string& out) {
  const std::string_view first = TakeDigits(text);
  out += first;
  if (first.empty() || first.size() > 3 || first[0] == '0') return;
  for (std::string_view rest = text;; text = rest) {
    const bool parted = TakePrefix(rest, other_mark) || !TakeAny(rest, kSpaces).empty() ||
                        !TakeAny(rest, kApostrophes).empty();
    const std::string_view group = TakeDigits(rest);
    if (!parted || group.size() != 3) return;
    out += group;
  }
}

void TakeExponent(std::string_view& text, std::string& out) {
  std::string_view rest = text;
  if (!TakePrefix(rest, "e") && !TakePrefix(rest, "E")) return;
  if (!TakePrefix(rest, "-")) TakePrefix(rest, "+");
  if (TakeDigits(rest).empty()) return;
  out.append(text.data(), rest.data());
  text = rest;
}

// A whole number that a float would round is kept as an integer.
std::string_view SuffixFor(std::string_view number) {
  constexpr int64_t kExact = int64_t{1} << 53;
  if (const auto integer = server::ParseInteger<int64_t>(number)) {
    return *integer > kExact || *integer < -kExact ? "i" : "";
  }
  return server::ParseInteger<uint64_t>(number) ? "u" : "";
}

// Empty unless all of `text` is a number with this decimal mark, and perhaps a unit.
std::string Read(std::string_view text, std::string_view mark, std::string& unit) {
  // Accountants' way to write a loss.
  bool negative = text.size() > 2 && text.front() == '(' && text.back() == ')';
  if (negative) text = text.substr(1, text.size() - 2);
  const auto take_sign = [&] { negative = negative || !TakeAny(text, kMinusSigns).empty(); };
  if (!TakePrefix(text, "+")) take_sign();
  const std::string_view currency = TakeAny(text, kCurrencies);
  if (!currency.empty()) {
    TakeAny(text, kSpaces);
    take_sign();
  }
  std::string number;
  TakeWholePart(text, mark == "." ? "," : ".", number);
  if (TakePrefix(text, mark)) number.append(".").append(TakeDigits(text));
  if (number.empty() || number == ".") return {};
  TakeExponent(text, number);

  if (!negative && text == "-") negative = TakePrefix(text, "-");

  const bool spaced = !TakeAny(text, kSpaces).empty();
  if (!text.empty()) {
    std::string_view rest = text;
    const bool is_unit =
        spaced || !TakeAny(rest, kUnitSigns).empty() || !TakeAny(rest, kCurrencies).empty();
    if (!is_unit || std::string_view("0123456789.,-+").find(text[0]) != std::string_view::npos) {
      return {};
    }
  }
  unit.assign(currency).append(text);
  if (negative) number.insert(number.begin(), '-');
  return number.append(SuffixFor(number));
}

}  // namespace

std::string_view TakeDigits(std::string_view& text) {
  const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
  text.remove_prefix(digits.size());
  return digits;
}

bool IsMissing(std::string_view cell) {
  static constexpr auto kWords =
      std::to_array<std::string_view>({"", "-", "--", "---", "\u2013", "\u2014", "?", "NA", "N/A",
                                       "#N/A", "NaN", "null", "None", "\\N"});
  return std::ranges::any_of(kWords,
                             [&](std::string_view word) { return EqualsIgnoringCase(cell, word); });
}

std::optional<WrittenNumber> WrittenNumber::Scan(std::string_view cell) {
  for (const char* const word : {"true", "false"}) {
    if (EqualsIgnoringCase(cell, word)) return WrittenNumber{word, word};
  }
  WrittenNumber number;
  number.with_point = Read(cell, ".", number.unit);
  number.with_comma = Read(cell, ",", number.unit);
  if (number.with_point.empty() && number.with_comma.empty()) return std::nullopt;
  return number;
}

void DecimalMark::Learn(const WrittenNumber& number) {
  point_seen_ |= number.with_comma.empty();
  comma_seen_ |= number.with_point.empty();
}

Result<std::string_view> DecimalMark::Choose(const WrittenNumber& number, std::string_view cell) {
  const std::string_view with_point = number.with_point;
  const std::string_view with_comma = number.with_comma;
  if (!flag_.empty()) return flag_ == "point" ? with_point : with_comma;
  Learn(number);
  if (with_comma.empty() || with_comma == with_point) return with_point;
  if (with_point.empty()) return with_comma;
  // Semicolons are what spreadsheets use where a point would group thousands, and a comma not.
  if (comma_seen_ && !point_seen_) return with_comma;
  if (point_seen_ && !comma_seen_ && (delimiter_ != ';' || !cell.contains(','))) {
    return with_point;
  }
  if (!comma_seen_ && delimiter_ != ';' && with_point.contains('.')) {
    return with_point;
  }
  return Error(StatusCode::kInvalid, "{} is {} with --decimal point, and {} with --decimal comma",
               server::Quoted(cell), with_point, with_comma);
}

}  // namespace varve::client::csv
