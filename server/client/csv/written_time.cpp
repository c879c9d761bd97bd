// Libraries read a time by a format that they are given. This finds a cell's own, and keeps every
// reading that fits.

#include "server/client/csv/written_time.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <span>
#include <string>

#include "server/client/csv/numbers.h"
#include "server/http/text.h"

namespace varve::client::csv {
namespace {

using server::EqualsIgnoringCase;
using server::TakePrefix;

constexpr auto kMonths =
    std::to_array<std::string_view>({"january", "february", "march", "april", "may", "june", "july",
                                     "august", "september", "october", "november", "december"});
constexpr auto kWeekdays = std::to_array<std::string_view>(
    {"monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"});

std::string_view TakeWhile(std::string_view& text, bool (*wanted)(unsigned char)) {
  const std::string_view taken =
      text.substr(0, std::ranges::find_if_not(text, wanted) - text.begin());
  text.remove_prefix(taken.size());
  return taken;
}

// -1 if there are no digits, or far too many.
int NumberOf(std::string_view digits) { return server::ParseInteger<int>(digits).value_or(-1); }

// From 1, for a name or its first three letters or more. Otherwise 0.
int PlaceAmong(std::span<const std::string_view> names, std::string_view word) {
  const auto found = std::ranges::find_if(names, [&](std::string_view name) {
    return word.size() >= 3 && EqualsIgnoringCase(name.substr(0, word.size()), word);
  });
  return found == names.end() ? 0 : found - names.begin() + 1;
}

// Years of two digits are from 1969 to 2068, as in POSIX.
std::optional<absl::CivilDay> DayOf(std::string_view year, int month, std::string_view day) {
  if ((year.size() != 2 && year.size() != 4) || day.size() > 2) return std::nullopt;
  const int written = NumberOf(year);
  const int century = year.size() == 4 ? 0 : written < 69 ? 2000 : 1900;
  const absl::CivilDay date(century + written, month, NumberOf(day));
  if (date.month() != month || date.day() != NumberOf(day)) return std::nullopt;
  return date;
}

class Scanner {
 public:
  explicit Scanner(std::string_view text) : text_(text) {}

  std::optional<WrittenTime> Run() {
    while (!text_.empty()) {
      const bool fits = absl::ascii_isdigit(text_[0])   ? TakeNumber()
                        : absl::ascii_isalpha(text_[0]) ? TakeWord()
                                                        : TakeMark();
      if (!fits) return std::nullopt;
    }
    time_.has_date = count_ > 0 || month_ != 0;
    if (time_.has_date ? !ReadDate() : !time_.clock) return std::nullopt;
    return time_;
  }

 private:
  bool TakeNumber() {
    const char* const start = text_.data();
    const std::string_view digits = TakeDigits(text_);
    if (text_.starts_with(':') && digits.size() <= 2) {
      std::array<std::string_view, 2> rest = {"", "00"};
      for (std::string_view& part : rest) {
        if (TakePrefix(text_, ":")) part = TakeDigits(text_);
      }
      return SetClock(digits, rest[0], rest[1]);
    }
    // As in 20240501T120000 and 20240501120000.
    if (count_ == 0 && digits.size() >= 8) {
      numbers_ = {digits.substr(0, 4), digits.substr(4, 2), digits.substr(6, 2)};
      count_ = 3;
      return NumberOf(numbers_[0]) >= 1900 && NumberOf(numbers_[0]) < 2200 &&
             (digits.size() == 8 || (digits.size() >= 12 && SetCompactClock(digits.substr(8))));
    }
    if (count_ == 3) return SetCompactClock(digits);
    if (count_ > 0 && month_ == 0) {
      const std::string_view before = numbers_[count_ - 1];
      const std::string_view mark = server::Trim({before.data() + before.size(), start});
      evenly_parted_ &=
          (mark == "-" || mark == "/" || mark == ".") && (count_ == 1 || mark == mark_);
      mark_ = mark;
    }
    numbers_[count_++] = digits;
    if (month_ != 0 && count_ == 2) TakePrefix(text_, ":");  // As web servers log it.
    return true;
  }

  bool SetCompactClock(std::string_view digits) {
    return (digits.size() == 4 || digits.size() == 6) &&
           SetClock(digits.substr(0, 2), digits.substr(2, 2),
                    digits.size() == 6 ? digits.substr(4) : "00");
  }

  bool SetClock(std::string_view hours, std::string_view minutes, std::string_view seconds) {
    if (time_.clock || minutes.size() != 2 || seconds.size() != 2) return false;
    time_.clock = absl::Hours(NumberOf(hours)) + absl::Minutes(NumberOf(minutes)) +
                  absl::Seconds(NumberOf(seconds));
    if (std::string_view rest = text_; TakePrefix(rest, ".") || TakePrefix(rest, ",")) {
      std::string fraction(TakeDigits(rest));
      if (!fraction.empty()) text_ = rest;
      fraction.resize(9, '0');
      *time_.clock += absl::Nanoseconds(NumberOf(fraction));
    }
    return NumberOf(minutes) < 60 && NumberOf(seconds) <= 60 && *time_.clock <= absl::Hours(24);
  }

  bool TakeWord() {
    const std::string_view word = TakeWhile(text_, absl::ascii_isalpha);
    const auto is_any = [&](std::initializer_list<std::string_view> choices) {
      return std::ranges::any_of(choices, [&](auto one) { return EqualsIgnoringCase(word, one); });
    };
    if (const int month = PlaceAmong(kMonths, word)) return std::exchange(month_, month) == 0;
    if (PlaceAmong(kWeekdays, word) != 0 || is_any({"T", "at", "st", "nd", "rd", "th"}))
      return true;
    if (!time_.clock) return false;
    if (is_any({"AM", "PM"})) {
      if (*time_.clock >= absl::Hours(13)) return false;
      *time_.clock = *time_.clock % absl::Hours(12) + absl::Hours(is_any({"PM"}) ? 12 : 0);
      return true;
    }
    if (is_any({"Z", "UTC", "GMT"})) {
      if (!time_.offset) time_.offset = absl::ZeroDuration();
      return true;
    }
    // A name such as CST stands for several zones, so it says nothing.
    return word.size() >= 3 && word.size() <= 5 && word.ends_with('T');
  }

  bool TakeMark() {
    const bool date_is_whole = count_ + (month_ != 0 ? 1 : 0) != 1 && !(count_ == 2 && month_ == 0);
    if (time_.clock && date_is_whole && (text_[0] == '+' || text_[0] == '-')) {
      time_.offset = TakeOffset(text_);
      return time_.offset.has_value();
    }
    return std::ranges::any_of(std::array{" ", "-", "/", ".", ",", "_", "\u00A0", "\u202F"},
                               [&](const char* mark) { return TakePrefix(text_, mark); });
  }

  bool ReadDate() {
    const auto& [a, b, c] = numbers_;
    auto& days = time_.days;
    if (count_ != (month_ != 0 ? 2 : 3) || (month_ == 0 && !evenly_parted_)) return false;
    if (a.size() == 4) {
      days.fill(month_ != 0 ? DayOf(a, month_, b) : DayOf(a, NumberOf(b), c));
    } else if (month_ != 0) {
      days.fill(DayOf(b, month_, a));
    } else {
      days = {DayOf(c, NumberOf(b), a), DayOf(c, NumberOf(a), b), DayOf(a, NumberOf(b), c)};
    }
    return std::ranges::any_of(days, [](const auto& day) { return day.has_value(); });
  }

  std::string_view text_;
  WrittenTime time_;
  std::array<std::string_view, 3> numbers_;  // Of the date.
  size_t count_ = 0;
  int month_ = 0;  // If it is named.
  std::string_view mark_;
  bool evenly_parted_ = true;
};

}  // namespace

std::optional<WrittenTime> WrittenTime::Scan(std::string_view cell) { return Scanner(cell).Run(); }

std::optional<absl::Duration> TakeOffset(std::string_view& text) {
  const bool west = TakePrefix(text, "-");
  if (!west && !TakePrefix(text, "+")) return std::nullopt;
  std::string_view hours = TakeDigits(text);
  std::string_view minutes = "00";
  if (hours.size() == 4) {
    minutes = hours.substr(2);
    hours.remove_suffix(2);
  } else if (TakePrefix(text, ":")) {
    minutes = TakeDigits(text);
  }
  if (hours.empty() || hours.size() > 2 || minutes.size() != 2 || NumberOf(hours) > 14 ||
      NumberOf(minutes) > 59) {
    return std::nullopt;
  }
  return (absl::Hours(NumberOf(hours)) + absl::Minutes(NumberOf(minutes))) * (west ? -1 : 1);
}

}  // namespace varve::client::csv
