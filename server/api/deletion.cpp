// Range deletes.

#include <fmt/format.h>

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

// A missing bound means all time, so whatever may have been meant as one must be understood.
Status CheckParameters(const Call& call) {
  if (call.body_ignored) {
    return {StatusCode::kInvalid,
            "a delete's body must be a form, of type application/x-www-form-urlencoded"};
  }
  for (const auto& [name, value] : call.parameters.pairs()) {
    if (name == "match[]" || (name.empty() && value.empty())) continue;
    if (name != "start" && name != "end") {
      return Error(StatusCode::kInvalid,
                   "unknown parameter {}: a delete takes only match[], start and end",
                   Quoted(name));
    }
    if (value.empty()) return BadArgument(name, "it is empty: leave it out to set no bound");
    if (call.parameters.GetAll(name).size() > 1) return BadArgument(name, "it is given twice");
  }
  if (!call.parameters.GetAll("match[]").empty()) return {};
  return {StatusCode::kInvalid,
          R"(no match[] parameter provided; {__name__=~".+"} names every series)"};
}

// The parameters that give exactly `range`.
std::string SpellRange(TimeRange range, std::string (*spell)(Timestamp)) {
  std::vector<std::string> bounds;
  if (range.first != kMinTimestamp) bounds.push_back("start=" + spell(range.first));
  if (range.last != kMaxTimestamp) bounds.push_back("end=" + spell(range.last));
  return bounds.empty() ? "all time" : fmt::to_string(fmt::join(bounds, "&"));
}

Status Refusal(const Parameters& parameters, const engine::BucketCut& cut) {
  const auto is_date = [&](std::string_view name) {
    return parameters.Get(name).find(':') != std::string_view::npos;
  };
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
  VARVE_ASSIGN(const auto cut, call.database.Delete(scope.selectors, scope.range));
  if (cut) return Refusal(call.parameters, *cut);

  constexpr size_t kLoggedBytes = 1000;
  const std::string selectors = fmt::to_string(fmt::join(call.parameters.GetAll("match[]"), ", "));
  Log(Severity::kInfo, "deleted {} for {}", Excerpt(selectors, kLoggedBytes),
      SpellRange(scope.range, FormatTime));
  return call.exchange.Reply(HttpStatus::kNoContent);
}

}  // namespace varve::server::endpoint
