#include "server/protocol/exposition.h"

#include <absl/strings/ascii.h>
#include <fast_float/fast_float.h>

#include <cmath>

#include "engine/base/error.h"
#include "server/http/text.h"
#include "server/protocol/ingest.h"
#include "server/protocol/line/source.h"
#include "server/protocol/text.h"

namespace varve::server {
namespace {

bool IsBlank(char c) { return c == ' ' || c == '\t'; }

void SkipBlanks(std::string_view& text) {
  while (!text.empty() && IsBlank(text[0])) text.remove_prefix(1);
}

std::string_view TakeWhile(std::string_view& text, const auto& is_wanted) {
  const std::string_view taken(text.begin(), std::ranges::find_if_not(text, is_wanted));
  text.remove_prefix(taken.size());
  SkipBlanks(text);
  return taken;
}

std::string_view TakeWord(std::string_view& text) {
  return TakeWhile(text, [](char c) { return !IsBlank(c); });
}

// Empty unless `text` starts with a name that needs no quotes.
std::string_view TakeName(std::string_view& text) {
  if (text.empty() || absl::ascii_isdigit(text[0])) return {};
  return TakeWhile(text, [](char c) { return absl::ascii_isalnum(c) || c == '_' || c == ':'; });
}

// Of the quoted text that starts `text`, with both quotes. 0 if it has no end.
size_t QuotedSize(std::string_view text) {
  for (size_t i = 1; i < text.size(); i += text[i] == '\\' ? 2 : 1) {
    if (text[i] == '"') return i + 1;
  }
  return 0;
}

// Any other backslash is itself.
std::string Unescape(std::string_view text) {
  std::string plain;
  for (size_t i = 0; i < text.size(); ++i) {
    const bool escapes = text[i] == '\\' && text.substr(i + 1, 1).find_first_of("\\\"n") == 0;
    i += escapes ? 1 : 0;
    plain += escapes && text[i] == 'n' ? '\n' : text[i];
  }
  return plain;
}

std::optional<std::string> TakeQuoted(std::string_view& text) {
  const size_t size = text.starts_with('"') ? QuotedSize(text) : 0;
  if (size == 0) return std::nullopt;
  std::string plain = Unescape(text.substr(1, size - 2));
  text.remove_prefix(size);
  SkipBlanks(text);
  return plain;
}

bool TakeSymbol(std::string_view& text, std::string_view symbol) {
  const bool found = TakePrefix(text, symbol);
  SkipBlanks(text);
  return found;
}

[[gnu::cold]] Status Expected(std::string_view what, std::string_view found) {
  return Error(StatusCode::kInvalid, "expected {}, found {}", what,
               found.empty() ? "the end of the line" : Quoted(found));
}

// Of the labels that start `text`, with both braces. 0 if they have no end.
size_t LabelsSize(std::string_view text) {
  // Most lines have one closing brace, and then no look at the quotes is needed.
  const size_t first = text.find('}');
  if (first == text.rfind('}')) return first + 1;
  for (size_t i = 1; i < text.size();) {
    if (text[i] == '}') return i + 1;
    i += text[i] == '"' ? std::max<size_t>(QuotedSize(text.substr(i)), 1) : 1;
  }
  return 0;
}

std::optional<double> ParseFloat(std::string_view word) {
  if (word.starts_with('+') && !word.starts_with("+-")) word.remove_prefix(1);
  double value = 0;
  const auto [end, error] = fast_float::from_chars(word.begin(), word.end(), value);
  return error == std::errc() && end == word.end() ? std::optional(value) : std::nullopt;
}

// A double would round the nanoseconds of today's seconds, so plain decimals are read as digits.
std::optional<Timestamp> ParseTime(std::string_view word, bool in_seconds) {
  constexpr size_t kDigits = 9;
  std::string_view fraction = word;
  const std::optional<int64_t> whole =
      ParseInteger<int64_t>(in_seconds ? TakeUntil(fraction, '.') : word);
  WideTime time = WideTime{whole.value_or(0)} * (in_seconds ? kNanosPerSecond : kNanosPerMilli);
  if (in_seconds && whole && std::ranges::all_of(fraction, absl::ascii_isdigit)) {
    std::string nanos(fraction);
    nanos.resize(kDigits, '0');
    time += (word.starts_with('-') ? -1 : 1) * ParseInteger<int64_t>(nanos).value_or(0);
  } else if (in_seconds) {
    const std::optional<double> seconds = ParseFloat(word);
    if (!seconds || !(std::abs(*seconds) < 1e10)) return std::nullopt;
    time = WideTime{std::llround(*seconds * 1e6)} * 1000;
  } else if (!whole) {
    return std::nullopt;
  }
  return time == Saturate(time) ? std::optional(Saturate(time)) : std::nullopt;
}

ExposedLine ParseComment(std::string_view text) {
  std::string_view rest = text;
  TakeSymbol(rest, "#");
  const std::string_view word = TakeWord(rest);
  if (word == "EOF" && rest.empty()) return {ExposedLine::kEnd};
  if (word == "HELP" || word == "TYPE" || word == "UNIT") return {ExposedLine::kDescription, text};
  return {};
}

}  // namespace

Result<ExposedLine> ExposedLine::Parse(std::string_view text, bool is_open_metrics) {
  TakePrefix(text, line::kByteOrderMark);
  while (text.ends_with('\r')) text.remove_suffix(1);
  SkipBlanks(text);
  if (text.empty()) return ExposedLine();
  if (text[0] == '#') {
    if (Trim(text).contains('\r')) return Expected("LF or CR LF at the end of each line", "\r");
    return ParseComment(text);
  }

  std::string_view rest = text;
  const std::string_view name = TakeName(rest);
  ExposedLine line{kSample, name};
  if (rest.starts_with('{')) {
    const size_t size = LabelsSize(rest);
    if (size == 0) return Expected("a closing brace", "");
    line.series = {text.data(), rest.data() + size};
    rest.remove_prefix(size);
    SkipBlanks(rest);
  } else if (name.empty() || (rest.data() == name.end() && !rest.empty())) {
    return Expected(name.empty() ? "the name of a metric" : "labels or a space", rest);
  }
  if (line.series.size() > kMaxKeyBytes) {
    return Error(StatusCode::kInvalid, "the labels pass the limit of {} bytes", kMaxKeyBytes);
  }

  const std::string_view value = TakeWord(rest);
  const std::optional<double> number = ParseFloat(value);
  if (!number) return Expected("a number", value);
  line.value = *number;
  if (!rest.empty() && rest[0] != '#') {
    const std::string_view time = TakeWord(rest);
    line.time = ParseTime(time, is_open_metrics);
    if (!line.time) {
      return Expected(is_open_metrics ? "a timestamp in seconds, in the years 1677 to 2262"
                                      : "a timestamp in milliseconds, in the years 1677 to 2262",
                      time);
    }
  }
  line.has_exemplar = rest.starts_with("# {");
  if (!rest.empty() && !line.has_exemplar) return Expected("the end of the line", rest);
  return line;
}

Status ReadExposedLabels(std::string_view series, ExposedLabels& labels) {
  labels.clear();
  if (const std::string_view name = TakeName(series); !name.empty()) {
    labels.emplace_back(engine::kNameLabel, name);
  }
  for (bool more = TakeSymbol(series, "{"); more && !series.starts_with('}');) {
    std::optional<std::string> quoted = TakeQuoted(series);
    std::string name = quoted ? *quoted : std::string(TakeName(series));
    if (name.empty()) return Expected("the name of a label", series);
    if (TakeSymbol(series, "=")) {
      quoted = TakeQuoted(series);
      if (!quoted) return Expected("a value in double quotes", series);
    } else if (quoted) {
      name = engine::kNameLabel;
    } else {
      return Expected("an equals sign", series);
    }
    if (labels.size() > kMaxLabels) {
      return Error(StatusCode::kInvalid, "there are more labels than the limit of {}", kMaxLabels);
    }
    labels.emplace_back(std::move(name), *std::move(quoted));
    more = TakeSymbol(series, ",");
  }
  if (!series.empty() && series != "}") return Expected("a comma or a closing brace", series);
  std::ranges::sort(labels);
  const auto name_of = &ExposedLabels::value_type::first;
  if (const auto twice = std::ranges::adjacent_find(labels, {}, name_of); twice != labels.end()) {
    return Error(StatusCode::kInvalid, "the label {} is repeated", Quoted(twice->first));
  }
  if (std::ranges::contains(labels, engine::kNameLabel, name_of)) return {};
  return {StatusCode::kInvalid, "the series has no name"};
}

void AddDescription(std::string_view line, std::vector<engine::MetricMetadata>& families) {
  TakeSymbol(line, "#");
  const std::string_view aspect = TakeWord(line);
  const std::optional<std::string> quoted = TakeQuoted(line);
  const std::string name = quoted ? *quoted : std::string(TakeWord(line));
  if (families.empty() || families.back().name != name) families.push_back({name, "unknown"});
  engine::MetricMetadata& family = families.back();
  if (aspect == "HELP") family.help = Unescape(line);
  line = Trim(line);
  if (aspect == "UNIT") family.unit = line;
  if (aspect == "TYPE" && std::ranges::contains(kMetricTypes, line)) family.type = line;
}

}  // namespace varve::server
