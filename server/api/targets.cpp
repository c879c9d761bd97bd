// What is being scraped, in the form of Prometheus's API.

#include "server/api/arguments.h"
#include "server/api/data_reply.h"
#include "server/api/endpoints.h"
#include "server/protocol/time_text.h"

namespace varve::server::endpoint {

Status Targets(Call& call) {
  using json::Document;
  const std::string_view state = call.parameters.Get("state");
  const std::string_view pool = call.parameters.Get("scrapePool");
  if (!state.empty() && state != "any" && state != "active" && state != "dropped") {
    return BadArgument("state", "it must be active, dropped or any");
  }
  Document active = Document::array();
  Document dropped = Document::array();
  for (const auto& [target, time, seconds, error] : call.services.scraper.Targets()) {
    if (!pool.empty() && pool != target->job->name) continue;
    Document entry = {{"discoveredLabels", target->discovered}, {"scrapePool", target->job->name}};
    if (target->dropped) {
      if (state != "active") dropped.push_back(std::move(entry));
      continue;
    }
    entry.update({{"labels", target->labels},
                  {"scrapeUrl", target->url()},
                  {"globalUrl", target->url()},
                  {"health", !time           ? "unknown"
                             : error.empty() ? "up"
                                             : "down"},
                  {"lastError", error},
                  {"lastScrape", time ? FormatTime(*time) : "0001-01-01T00:00:00Z"},
                  {"lastScrapeDuration", seconds},
                  {"scrapeInterval", FormatDuration(target->interval_ns)},
                  {"scrapeTimeout", FormatDuration(target->timeout_ns)}});
    if (state != "dropped") active.push_back(std::move(entry));
  }
  return SendData(call,
                  {{"activeTargets", std::move(active)}, {"droppedTargets", std::move(dropped)}});
}

}  // namespace varve::server::endpoint
