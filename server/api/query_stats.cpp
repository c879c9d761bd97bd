#include "server/api/query_stats.h"

#include "server/json/document.h"

namespace varve::server {

std::string FormatQueryStats(const QueryTimes& times, const engine::ReadAccount& account) {
  json::Document sources = json::Document::array();
  if (account.raw_samples != 0) {
    sources.push_back({{"kind", "raw"}, {"samples", account.raw_samples}});
  }
  if (account.tier_buckets != 0) {
    sources.push_back({{"kind", "tier"}, {"buckets", account.tier_buckets}});
  }
  for (const engine::ReadAccount::Steps& steps : account.steps) {
    sources.push_back({{"kind", "aggregate"},
                       {"name", steps.aggregate},
                       {"automatic", steps.automatic},
                       {"storedSteps", steps.stored},
                       {"evaluatedSteps", steps.evaluated}});
  }
  return json::Dump(
      {{"timings",
        {{"evalTotalTime", (times.total - times.queued).count()},
         {"execQueueTime", times.queued.count()},
         {"execTotalTime", times.total.count()}}},
       {"samples", {{"totalQueryableSamples", account.raw_samples + account.tier_buckets}}},
       {"sources", std::move(sources)}});
}

}  // namespace varve::server
