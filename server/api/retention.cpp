// What the policies will do, and how the background work fares.

#include "server/api/data_reply.h"
#include "server/api/endpoints.h"
#include "server/api/read.h"
#include "server/api/rules.h"
#include "server/protocol/time_text.h"

namespace varve::server::endpoint {
namespace {

using engine::PolicyPreview;
using json::Document;

Document ToDocument(const std::optional<PolicyPreview::Event>& event) {
  if (!event) return nullptr;
  return {{"at", FormatTime(event->at)},
          {"through", FormatTime(event->through)},
          {"bytes", event->bytes}};
}

Document ToDocument(const PolicyPreview::Level& level) {
  return {{"level", level.every_ns == 0 ? "raw" : FormatDuration(level.every_ns)},
          {"bytes", level.bytes},
          {"minTime", FormatTime(level.time_range.first)},
          {"maxTime", FormatTime(level.time_range.last)},
          {"keptRawSeries", level.raw_series},
          {"keptRawBytes", level.raw_bytes}};
}

Document ToDocument(const PolicyPreview::MetricCount& metric) {
  return {{"name", metric.name}, {"series", metric.series}};
}

Document ToDocument(const engine::Tier& tier) {
  return {{"every", FormatDuration(tier.every_ns)}, {"keep", FormatDuration(tier.keep_ns)}};
}

template <typename T>
Document ToDocument(const std::vector<T>& items) {
  Document list = Document::array();
  for (const T& item : items) list.push_back(ToDocument(item));
  return list;
}

Document Contents(const PolicyPreview& preview) {
  return {{"series", preview.series},
          {"metrics", ToDocument(preview.metrics)},
          {"levels", ToDocument(preview.levels)}};
}

Document DescribePolicy(const engine::Policy& policy, const Config::PolicyDetails& details,
                        const PolicyPreview& preview) {
  Document document = {{"line", details.line},
                       {"match", details.match},
                       {"raw", FormatDuration(policy.raw_ns)},
                       {"tiers", ToDocument(policy.tiers)},
                       {"lookback", FormatDuration(details.lookback_ns)}};
  document.update(Contents(preview));
  document["nextDownsampling"] = ToDocument(preview.next_downsampling);
  document["nextExpiry"] = ToDocument(preview.next_expiry);
  return document;
}

}  // namespace

Status Retention(Call& call) {
  return RunRead(call, ReadKind::kLookup, [&](Admission& admission) -> Status {
    VARVE_ASSIGN(const Forecast forecast,
                 call.services.config.MakeForecast([&] { return admission.Check(); }));
    const auto& [config, preview] = forecast;
    Document policies = Document::array();
    for (size_t i = 0; i < config->details.size(); ++i) {
      policies.push_back(
          DescribePolicy(config->retention.policies[i], config->details[i], preview.policies[i]));
    }
    VARVE_ASSIGN(const AggregateReport aggregates,
                 call.services.config.InspectAggregates(/*with_holds=*/true));
    const engine::Statistics engine = call.database.GetStatistics();
    const bool is_held = preview.held_until > preview.now;
    const bool has_quota = engine.max_disk_bytes != UINT64_MAX;
    return SendData(
        call, {{"now", FormatTime(preview.now)},
               {"heldUntil", is_held ? Document(FormatTime(preview.held_until)) : Document()},
               {"diskBytes",
                engine.log_disk_bytes + engine.chunk_disk_bytes + engine.aggregate_disk_bytes},
               {"logBytes", engine.log_disk_bytes},
               {"chunkBytes", engine.chunk_disk_bytes},
               {"unsealedSamples", engine.head_samples},
               {"sealedSamples", engine.chunk_samples},
               {"buckets", engine.chunk_buckets},
               {"maxDiskBytes", has_quota ? Document(engine.max_disk_bytes) : Document()},
               {"seriesAreEstimates", preview.series_are_estimates},
               {"policies", std::move(policies)},
               {"unmatched", Contents(preview.policies.back())},
               {"heldInputs", DescribeHolds(aggregates)}});
  });
}

Status Jobs(Call& call) {
  const engine::Statistics engine = call.database.GetStatistics();
  Document jobs = Document::array();
  for (size_t kind = 0; kind < engine.jobs.size(); ++kind) {
    const engine::Statistics::Job& job = engine.jobs[kind];
    jobs.push_back({{"name", engine::kJobNames[kind]},
                    {"backlog", job.backlog},
                    {"runs", job.runs},
                    {"failures", job.failures},
                    {"busySeconds", job.busy_seconds},
                    {"lastRun", job.last_run ? Document(FormatTime(*job.last_run)) : Document()},
                    {"lastError", job.last_error.empty() ? Document() : Document(job.last_error)}});
  }
  return SendData(call, std::move(jobs));
}

}  // namespace varve::server::endpoint
