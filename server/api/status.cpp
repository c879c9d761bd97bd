// The small replies of Prometheus's API.

#include "server/access/visible_metadata.h"
#include "server/api/arguments.h"
#include "server/api/cardinality.h"
#include "server/api/data_reply.h"
#include "server/api/endpoints.h"
#include "server/api/read.h"
#include "server/json/document.h"
#include "server/version.h"

namespace varve::server::endpoint {
namespace {

using json::Document;

constexpr size_t kDefaultRankingSize = 10;

Document RankingDocument(const LabelCensus::Ranking& ranking) {
  Document list = Document::array();
  for (const auto& [name, value] : ranking) list.push_back({{"name", name}, {"value", value}});
  return list;
}

}  // namespace

Status FormatQuery(Call& call) {
  const Result<std::string> text =
      query::FormatQuery(call.parameters.Get("query"), call.services.options.query_limits);
  return text.ok() ? SendData(call, *text) : BadArgument("query", text.status().message());
}

Status Metadata(Call& call) {
  // Here Prometheus spells "no limit" with a negative number.
  size_t limit = SIZE_MAX;
  if (!call.parameters.Get("limit").starts_with('-')) {
    VARVE_ASSIGN(limit, LimitArgument(call.parameters));
  }
  const std::string_view wanted = call.parameters.Get("metric");
  VARVE_ASSIGN(const auto visible, VisibleMetadata(call.database, call.grant));
  Document::object_t families;
  for (const engine::MetricMetadata& family : visible) {
    if (!wanted.empty() && family.name != wanted) continue;
    // The names are in order, so this skips the linear search that emplace would make.
    if (families.empty() || families.back().first != family.name) {
      if (families.size() == limit) break;
      families.emplace_back(family.name, Document::array());
    }
    families.back().second.push_back(
        {{"type", family.type}, {"help", family.help}, {"unit", family.unit}});
  }
  return SendData(call, std::move(families));
}

// A "features" key would make Grafana take the server for Mimir.
Status BuildInfo(Call& call) {
  return SendData(call, {{"application", "Varve"},
                         {"version", kVersion},
                         {"revision", ""},
                         {"branch", ""},
                         {"buildUser", ""},
                         {"buildDate", ""},
                         {"goVersion", ""}});
}

Status Cardinality(Call& call) {
  return RunRead(call, ReadKind::kLookup, [&](Admission& admission) -> Status {
    VARVE_ASSIGN(const size_t limit, LimitArgument(call.parameters, kDefaultRankingSize));
    VARVE_ASSIGN(Scope scope, Scope::Of(call));
    if (scope.selectors.empty()) scope.selectors.emplace_back();
    VARVE_ASSIGN(const auto selection, admission.LightThenHeavy([&] {
      // The rest is for the census.
      return Select(*call.database.TakeSnapshot(), scope, {.budget = admission.budget(2.0 / 3)});
    }));
    const LabelCensus census = LabelCensus::Of(selection->series(), limit);
    const engine::Statistics statistics = call.database.GetStatistics();
    const TimeRange span = statistics.time_range.empty() ? TimeRange{0, 0} : statistics.time_range;
    return SendData(call,
                    {{"headStats",
                      {{"numSeries", selection->series().size()},
                       {"numLabelPairs", census.label_pairs},
                       {"chunkCount", statistics.chunks},
                       {"minTime", span.first / kNanosPerMilli},
                       {"maxTime", span.last / kNanosPerMilli}}},
                     {"seriesCountByMetricName", RankingDocument(census.series_by_metric)},
                     {"labelValueCountByLabelName", RankingDocument(census.values_by_label)},
                     {"memoryInBytesByLabelName", RankingDocument(census.bytes_by_label)},
                     {"seriesCountByLabelValuePair", RankingDocument(census.series_by_pair)}});
  });
}

// Varve holds no exemplars, but Grafana asks for them whenever it loads.
Status Exemplars(Call& call) { return SendData(call, Document::array()); }

}  // namespace varve::server::endpoint
