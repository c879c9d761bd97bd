#include "server/protocol/otlp/naming.h"

#include <absl/strings/ascii.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <vector>

#include "server/http/text.h"

namespace varve::server::otlp {
namespace {

using Words = std::vector<std::string_view>;
using Dictionary = std::map<std::string_view, std::string_view>;

Words WordsOf(std::string_view text) {
  const auto is_in_word = [](char c) { return absl::ascii_isalnum(c) || c == ':'; };
  Words words;
  for (auto end = text.begin(); end != text.end();) {
    const auto begin = std::find_if(end, text.end(), is_in_word);
    end = std::find_if_not(begin, text.end(), is_in_word);
    if (begin != end) words.emplace_back(begin, end);
  }
  return words;
}

std::string Join(const Words& words) { return fmt::to_string(fmt::join(words, "_")); }

// What stands in braces is a remark, and no unit.
std::string Translate(std::string_view unit, const Dictionary& dictionary) {
  unit = Trim(unit);
  if (unit.find_first_of("{}") != std::string_view::npos) return "";
  const auto known = dictionary.find(unit);
  return Join(WordsOf(known == dictionary.end() ? unit : known->second));
}

// Of what, and per what. Either may be empty.
std::pair<std::string, std::string> UnitWords(std::string_view unit) {
  static const Dictionary kUnits = {{"d", "days"},          {"h", "hours"},
                                    {"min", "minutes"},     {"s", "seconds"},
                                    {"ms", "milliseconds"}, {"us", "microseconds"},
                                    {"ns", "nanoseconds"},  {"By", "bytes"},
                                    {"KiBy", "kibibytes"},  {"MiBy", "mebibytes"},
                                    {"GiBy", "gibibytes"},  {"TiBy", "tibibytes"},
                                    {"KBy", "kilobytes"},   {"MBy", "megabytes"},
                                    {"GBy", "gigabytes"},   {"TBy", "terabytes"},
                                    {"m", "meters"},        {"V", "volts"},
                                    {"A", "amperes"},       {"J", "joules"},
                                    {"W", "watts"},         {"g", "grams"},
                                    {"Cel", "celsius"},     {"Hz", "hertz"},
                                    {"%", "percent"},       {"1", ""}};
  static const Dictionary kPeriods = {{"s", "second"}, {"m", "minute"}, {"h", "hour"}, {"d", "day"},
                                      {"w", "week"},   {"mo", "month"}, {"y", "year"}};
  std::string of = Translate(TakeUntil(unit, '/'), kUnits);
  const std::string per = Translate(unit, kPeriods);
  return {std::move(of), per.empty() ? "" : "per_" + per};
}

}  // namespace

std::string MetricName(std::string_view name, std::string_view unit, Role role) {
  Words words = WordsOf(name);
  if (words.empty()) return "";
  const auto [of, per] = UnitWords(unit);
  for (const std::string_view word : Words{of, per}) {
    if (!word.empty() && !std::ranges::contains(words, word)) words.push_back(word);
  }
  if (role == Role::kCounter || (role == Role::kGauge && unit == "1")) {
    const std::string_view last = role == Role::kCounter ? "total" : "ratio";
    std::erase(words, last);
    words.push_back(last);
  }
  return (absl::ascii_isdigit(words[0][0]) ? "_" : "") + Join(words);
}

std::string UnitName(std::string_view unit) {
  const auto [of, per] = UnitWords(unit);
  return of + (of.empty() || per.empty() ? "" : "_") + per;
}

void AppendLabelName(std::string_view attribute, Bytes& out) {
  if (attribute.empty()) return;
  if (absl::ascii_isdigit(attribute[0])) {
    out.Append("key_");
  } else if (!absl::ascii_isalpha(attribute[0]) && !attribute.starts_with("__")) {
    out.Append("key");
  }
  char* next = out.Extend(attribute.size());
  for (const char c : attribute) {
    const bool continues_character = (c & 0xc0) == 0x80;
    if (!continues_character) *next++ = absl::ascii_isalnum(c) ? c : '_';
  }
  out.resize(next - out.data());
}

}  // namespace varve::server::otlp
