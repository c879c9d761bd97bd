#include "server/client/promql_text.h"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "engine/base/error.h"
#include "engine/model/label.h"
#include "query/query.h"
#include "query/syntax/literals.h"
#include "server/api/arguments.h"
#include "server/client/terminal.h"
#include "server/http/text.h"
#include "server/protocol/text.h"

namespace varve::client {

std::string SpellSeries(const Labels& labels) {
  std::string name;
  std::vector<std::string> parts;
  for (const auto& [label, value] : labels) {
    if (label != engine::kNameLabel) {
      parts.push_back(fmt::format("{}={}", query::SpellLabelName(label), query::Quote(value)));
      continue;
    }
    // A metric's name may also hold colons.
    std::string word = value;
    std::ranges::replace(word, ':', '_');
    if (query::SpellLabelName(word) == word) {
      name = value;
    } else {
      parts.insert(parts.begin(), query::Quote(value));
    }
  }
  if (parts.empty() && !name.empty()) return name;
  return fmt::format("{}{{{}}}", name, fmt::join(parts, ","));
}

Status WithCaret(const Status& failure, std::string_view expression) {
  const std::string_view message = failure.message();
  const size_t words = message.find(": parse error: ");
  if (words == std::string_view::npos) return failure;
  const size_t start = message.rfind(' ', words) + 1;
  std::string_view place = message.substr(start, words - start);
  const auto row = server::ParseInteger<size_t>(server::TakeUntil(place, ':'));
  const auto column = server::ParseInteger<size_t>(place);
  if (!row || !column || *row > expression.size() + 1) return failure;

  std::string line;
  for (size_t i = 0; i < *row; ++i) line = server::TakeUntil(expression, '\n');
  std::ranges::replace(line, '\t', ' ');
  std::ranges::replace(line, '\r', ' ');
  const std::string indent(WidthOf(Printable(line.substr(0, *column - 1))), ' ');
  return Error(failure.code(), "{}\n  {}\n  {}{}", message.substr(start), Printable(line), indent,
               Terminal::Of(stderr).Paint(Style::kRed, "^"));
}

Result<TimeRange> SpanFlags::Read(TimeRange fallback) const {
  TimeRange range = fallback;
  if (!start.empty()) {
    VARVE_ASSIGN(range.first, TimeFlag("--start", start));
  }
  if (!end.empty()) {
    VARVE_ASSIGN(range.last, TimeFlag("--end", end));
  }
  if (!since.empty()) {
    VARVE_ASSIGN(const int64_t length_ns, DurationFlag("--since", since));
    const Timestamp from = range.last == kMaxTimestamp ? SystemClock().Now() : range.last;
    range.first = Saturate(WideTime{from} - length_ns);
  }
  if (range.empty()) return Status(StatusCode::kInvalid, "--start is after the end");
  return range;
}

Result<Timestamp> TimeFlag(std::string_view flag, std::string_view text) {
  if (const auto time = server::ParseTime(text, /*unit_ns=*/1)) return *time;
  if (const auto day = server::ParseTime(fmt::format("{}T00:00:00Z", text), 1)) return *day;
  return Error(StatusCode::kInvalid,
               "{}: {} is no time: give Unix seconds, 2024-05-01 or 2024-05-01T12:00:00Z", flag,
               server::Quoted(text));
}

Result<int64_t> DurationFlag(std::string_view flag, std::string_view text) {
  Result<int64_t> duration = query::ParseDuration(text);
  if (duration.ok() && *duration > 0) return duration;
  return Error(StatusCode::kInvalid, "{}: {} is no duration: give one such as 90s, 6h or 7d", flag,
               server::Quoted(text));
}

}  // namespace varve::client
