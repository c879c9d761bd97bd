#include "server/config/match.h"

#include <fmt/core.h>

#include <functional>

#include "query/query.h"
#include "server/http/text.h"

namespace varve::server {

using engine::Selector;

Result<Selector> ParseMatch(std::string_view text) {
  Result<Selector> selector = query::ParseSelector(text);
  // PromQL wants a matcher that the empty value fails, but {env!="prod"} makes a good match.
  if (std::string_view rest = Trim(text); !selector.ok() && TakePrefix(rest, "{")) {
    Result<Selector> eased = query::ParseSelector(fmt::format(R"({{__name__!="",{})", rest));
    if (eased.ok()) selector = std::move(eased);
  }
  if (selector.ok()) std::erase_if(*selector, std::mem_fn(&engine::Matcher::PassesEverySeries));
  return selector;
}

Result<Selector> ReadMatch(const Setting& setting) {
  constexpr std::string_view kExample = R"('{db="telegraf"}')";
  VARVE_ASSIGN(const std::string_view text, setting.Text(kExample));
  Result<Selector> selector = ParseMatch(text);
  if (selector.ok()) return selector;
  return setting.Fail(fmt::format("match: {}; write a PromQL selector, as in match = {}",
                                  selector.status().message(), kExample));
}

}  // namespace varve::server
