// Range deletes.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <string>

#include "engine/base/error.h"
#include "engine/base/logging.h"
#include "server/api/arguments.h"
#include "server/api/endpoints.h"
#include "server/api/read.h"
#include "server/protocol/text.h"
#include "server/protocol/time_text.h"

namespace varve::server::endpoint {
namespace {

// Whether a number is a date of this century in milliseconds, microseconds or nanoseconds. As
// seconds it would lie past the end of time, and so be no bound at all.
bool LooksFinerThanSeconds(std::string_view text) {
  double number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return std::ranges::any_of(std::array{1e3, 1e6, 1e9}, [number](double unit) {
    return number / unit > 1e9 && number / unit < 4.1e9;
  });
}

// A missing bound means all time, so whatever may have been meant as one must be understood.
Status CheckParameters(const Call& call) {
  if (call.body_ignored) {
    return {StatusCode::kInvalid,
            "a delete's body must be a form, of type application/x-www-form-urlencoded"};
  }
  for (const auto& [name, value] : call.parameters.pairs()) {
    const bool is_credential = name == "u" || name == "p";
    if (name == "match[]" || is_credential || (name.empty() && value.empty())) continue;
    if (name != "start" && name != "end") {
      return Error(StatusCode::kInvalid,
                   "unknown parameter {}: a delete takes only match[], start and end",
                   Quoted(name));
    }
    if (value.empty()) return BadArgument(name, "it is empty: leave it out to set no bound");
    if (call.parameters.GetAll(name).size() > 1) return BadArgument(name, "it is given twice");
    if (LooksFinerThanSeconds(value)) {
      return BadArgument(name,
                         "it seems to count milliseconds or less: give Unix seconds or RFC 3339");
    }
  }
  if (!call.parameters.GetAll("match[]").empty()) return {};
  return {StatusCode::kInvalid,
          R"(no match[] parameter provided; {__name__=~".+"} names every series)"};
}

// In a query the label `value` is a string's text. Here no text is seen, so a matcher that was
// meant to spare some would take them all.
Status CheckSparesNoText(const Call& call, const Scope& scope) {
  const auto is_on_value = [](const engine::Matcher& matcher) { return matcher.name() == "value"; };
  for (engine::Selector selector : scope.selectors) {
    if (std::erase_if(selector, is_on_value) == 0) continue;
    VARVE_ASSIGN(const auto selection,
                 call.database.TakeSnapshot()->Select({&selector, 1}, {scope.range}));
    for (const engine::Series& series : selection->series()) {
      if (!series.may_hold_text || series.tags.Find("value") != nullptr) continue;
      return Error(StatusCode::kInvalid,
                   "nothing was deleted: {} holds strings, and a delete cannot choose samples by "
                   "their text; leave out the matcher on \"value\", and narrow the range instead",
                   Quoted(series.metric->name.value));
    }
  }
  return {};
}

// The parameters that give exactly `range`.
std::string SpellRange(TimeRange range, std::string (*spell)(Timestamp)) {
  std::vector<std::string> bounds;
  if (range.first != kMinTimestamp) bounds.push_back("start=" + spell(range.first));
  if (range.last != kMaxTimestamp) bounds.push_back("end=" + spell(range.last));
  return bounds.empty() ? "all time" : fmt::to_string(fmt::join(bounds, "&"));
}

Status CutRefusal(const Parameters& parameters, const engine::BucketCut& cut) {
  const auto is_date = [&](std::string_view name) { return parameters.Get(name).contains(':'); };
  const auto spell = is_date("start") || is_date("end") ? FormatTime : FormatSeconds;
  std::string message = fmt::format(
      "nothing was deleted: the range cuts through a {} bucket whose raw samples are gone; the "
      "nearest wider range that works is {}",
      FormatDuration(cut.width_ns), SpellRange(cut.wider, spell));
  if (!cut.narrower.empty()) {
    message += fmt::format(" and the nearest narrower one is {}", SpellRange(cut.narrower, spell));
  }
  return {StatusCode::kUnprocessable, std::move(message)};
}

}  // namespace

Status DeleteSeries(Call& call) {
  VARVE_TRY(CheckParameters(call));
  VARVE_ASSIGN(const Scope scope, Scope::Of(call, /*unit_ns=*/1));
  VARVE_TRY(CheckSparesNoText(call, scope));
  VARVE_ASSIGN(const auto cut, call.database.Delete(scope.selectors, scope.range));
  if (cut) return CutRefusal(call.parameters, *cut);

  constexpr size_t kLoggedBytes = 1000;
  const std::string selectors = fmt::to_string(fmt::join(call.parameters.GetAll("match[]"), ", "));
  Log(Severity::kInfo, "deleted {} for {}", Excerpt(selectors, kLoggedBytes),
      SpellRange(scope.range, FormatTime));
  return call.exchange.Reply(HttpStatus::kNoContent);
}

}  // namespace varve::server::endpoint
