// The server's own metrics, in Prometheus's text format. docs/operations.md lists them.

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <ctime>
#include <fstream>
#include <functional>
#include <map>
#include <string>

#include "server/api/endpoints.h"
#include "server/cluster/membership.h"
#include "server/version.h"

namespace varve::server::endpoint {
namespace {

std::string EscapeLabelValue(std::string_view value) {
  std::string escaped;
  for (const char byte : value) {
    if (byte == '\\' || byte == '"' || byte == '\n') escaped += '\\';
    escaped += byte == '\n' ? 'n' : byte;
  }
  return escaped;
}

class Page {
 public:
  // Starts a family, to which the next samples belong. Its type follows from its name.
  void Family(std::string_view name, std::string_view help) {
    name_ = name;
    const std::string_view type = name.ends_with("_total")              ? "counter"
                                  : name.ends_with("_duration_seconds") ? "histogram"
                                                                        : "gauge";
    text_ += fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name, help, type);
  }

  void Sample(std::string_view labels, double value) { Line("", labels, value); }

  void Sample(std::string_view labels, const LatencyHistogram::Reading& reading) {
    constexpr auto& kBounds = LatencyHistogram::kUpperBoundsSeconds;
    uint64_t count = 0;
    for (size_t i = 0; i < reading.counts.size(); ++i) {
      count += reading.counts[i];
      const std::string bound = i < kBounds.size() ? fmt::to_string(kBounds[i]) : "+Inf";
      Line("_bucket", fmt::format("{}{}le=\"{}\"", labels, labels.empty() ? "" : ",", bound),
           count);
    }
    Line("_sum", labels, reading.sum_seconds);
    Line("_count", labels, count);
  }

  // A family of one series.
  template <typename Value>
  void Single(std::string_view name, std::string_view help, const Value& value) {
    Family(name, help);
    Sample("", value);
  }

  // Returns a function (name, help, member) that adds a family with a series for each of `items`,
  // told apart by `label`.
  template <typename Names, typename Items>
  auto By(std::string_view label, const Names& names, const Items& items) {
    return
        [this, label, &names, &items](std::string_view name, std::string_view help, auto member) {
          Family(name, help);
          for (size_t i = 0; i < items.size(); ++i) {
            Sample(fmt::format("{}=\"{}\"", label, EscapeLabelValue(names[i])),
                   ValueOf(std::invoke(member, items[i])));
          }
        };
  }

  const std::string& text() const { return text_; }

 private:
  static double ValueOf(double value) { return value; }
  static LatencyHistogram::Reading ValueOf(const LatencyHistogram& live) { return live.Read(); }

  void Line(std::string_view suffix, std::string_view labels, double value) {
    const std::string braced = labels.empty() ? "" : fmt::format("{{{}}}", labels);
    text_ += fmt::format("{}{}{} {}\n", name_, suffix, braced, value);
  }

  std::string text_;
  std::string_view name_;
};

void AddProcess(const Services& services, Page& page) {
  page.Family("varve_build_info", "Always 1; the label holds the version.");
  page.Sample(fmt::format("version=\"{}\"", kVersion), 1);
  page.Single("process_start_time_seconds", "When the server started.", services.start_time / 1e9);
  page.Single("process_cpu_seconds_total", "Processor time used.",
              static_cast<double>(std::clock()) / CLOCKS_PER_SEC);
  uint64_t mapped_pages = 0;
  uint64_t resident_pages = 0;
  std::ifstream("/proc/self/statm") >> mapped_pages >> resident_pages;
  page.Single("process_resident_memory_bytes", "Memory in use.", resident_pages * getpagesize());
  page.Single("varve_memory_limit_bytes", "The value of --memory.", services.options.memory_bytes);
  page.Single("varve_config_last_reload_successful", "0 if the last reload was refused, else 1.",
              services.config.last_reload_ok() ? 1 : 0);
}

void AddHttp(const Services& services, Page& page) {
  page.Single("varve_http_connections", "Open connections.", services.http.connections);
  page.Family("varve_http_requests_total", "Requests answered, by status code.");
  for (size_t code = 0; code < services.http.replies_by_status.size(); ++code) {
    const uint64_t count = services.http.replies_by_status[code];
    // A rate needs to see the zero that came before the first failure.
    const bool is_usual = code == 200 || code == 204 || code == 400 || code == 500 || code == 503;
    if (count != 0 || is_usual) page.Sample(fmt::format("code=\"{}\"", code), count);
  }
  page.Single("varve_http_body_bytes", "Memory held by writes, apart from a heavy one.",
              services.bodies.small.usage().bytes + services.bodies.large.usage().bytes);
}

void AddIngest(const Services& services, const engine::Statistics& engine, Page& page) {
  page.Single("varve_samples_written_total", "Samples stored.", engine.samples_written);
  page.Single("varve_samples_written_expired_total",
              "Samples stored though older than all that their policy keeps. They will expire.",
              engine.samples_written_expired);
  const auto add = page.By("protocol", kProtocolNames, services.ingest);
  add("varve_write_bytes_total", "Bytes of write requests, decompressed.", &IngestCounters::bytes);
  add("varve_write_stored_total", "Lines, samples or points that were stored.",
      &IngestCounters::stored);
  add("varve_write_refused_total", "Lines, samples or points that were refused.",
      &IngestCounters::refused);
  add("varve_write_failures_total", "Write requests that failed as a whole.",
      &IngestCounters::failures);
  add("varve_write_duration_seconds", "Time to receive, decode and sync a write request.",
      &IngestCounters::duration);
  page.Single("varve_exemplars_skipped_total", "Exemplars received, which are not stored.",
              services.exemplars_skipped + services.scraper.exemplars_skipped());
  page.Single("varve_log_written_bytes_total", "Bytes appended to the log.",
              engine.log_bytes_written);
  page.Single("varve_log_sync_duration_seconds", "Time to sync the log.", engine.log_sync);
}

void AddBucket(const Membership& membership, Page& page) {
  const S3Store::Traffic& traffic = membership.store->traffic();
  page.Single("varve_store_requests_total", "Requests to the object store.", traffic.requests);
  page.Single("varve_store_sent_bytes_total", "Bytes sent to it.", traffic.sent_bytes);
  page.Single("varve_store_received_bytes_total", "Bytes received from it.",
              traffic.received_bytes);
  const engine::NodeStatistics node = membership.node->GetNodeStatistics();
  page.Single("varve_store_cache_bytes", "Disk that its cached blocks take.", node.cache_bytes);
  page.Single("varve_store_failing", "1 while work with it fails.", node.is_failing ? 1 : 0);
  page.Single("varve_unuploaded_chunks", "Sealed chunks that only this node has.",
              node.unuploaded_chunks);
  page.Single("varve_unadopted_chunks", "Uploaded chunks that wait for the maintainer.",
              node.unadopted_chunks);
}

void AddReads(const Services& services, Page& page) {
  const auto add = page.By("kind", kReadKindNames, services.reads);
  add("varve_query_duration_seconds", "Time to queue, evaluate and send a query.",
      &ReadCounters::duration);
  add("varve_query_failures_total", "Queries that ended in an error.", &ReadCounters::failures);
  page.Single("varve_queries_running", "Queries admitted and not yet answered.",
              services.reads_running);
  page.Single("varve_queries_waiting", "Queries waiting for their turn.",
              services.light_queries.usage().waiters + services.heavy_request.usage().waiters);
}

void AddStorage(const engine::Statistics& engine, Page& page) {
  page.Single("varve_head_rows", "Measurement and tag sets with unsealed samples.",
              engine.head_rows);
  page.Single("varve_head_bytes", "Memory of unsealed samples and labels.", engine.head_bytes);
  page.Single("varve_cache_bytes", "Memory of the chunk cache.", engine.cache_bytes);
  page.Single("varve_cache_hits_total", "Reads served by the chunk cache.", engine.cache_hits);
  page.Single("varve_cache_misses_total", "Reads that went to a chunk file.", engine.cache_misses);
  page.Family("varve_disk_bytes", "Size of the data folder's files.");
  page.Sample(R"(kind="log")", engine.log_disk_bytes);
  page.Sample(R"(kind="chunks")", engine.chunk_disk_bytes);
  page.Sample(R"(kind="aggregates")", engine.aggregate_disk_bytes);
  page.Single("varve_chunks", "Chunk files.", engine.chunks);
  page.Single("varve_chunk_samples", "Samples in chunk files.", engine.chunk_samples);
  page.Single("varve_chunk_buckets", "Buckets of tiers in chunk files.", engine.chunk_buckets);
  page.Single("varve_reserved_disk_bytes", "Space held back so that deletes work on a full disk.",
              engine.reserved_disk_bytes);
  page.Single("varve_max_disk_bytes", "The value of max_disk, or 0 if there is no quota.",
              engine.max_disk_bytes == UINT64_MAX ? 0 : engine.max_disk_bytes);
}

void AddJobs(const engine::Statistics& engine, Page& page) {
  using Job = engine::Statistics::Job;
  // Not "job", which the scraper sets.
  const auto add = page.By("task", engine::kJobNames, engine.jobs);
  add("varve_background_runs_total", "Runs of background work.", &Job::runs);
  add("varve_background_failures_total", "Runs of background work that failed.", &Job::failures);
  add("varve_background_busy_seconds_total", "Time spent on background work.", &Job::busy_seconds);
  add("varve_background_backlog",
      "Heads, chunks, levels of policies or aggregates that wait for the task.", &Job::backlog);
  add("varve_background_last_run_timestamp_seconds", "When the task last did work, or 0.",
      [](const Job& job) { return job.last_run.value_or(0) / 1e9; });
  add("varve_background_failing", "1 if the task's last run failed, else 0.",
      [](const Job& job) { return job.last_error.empty() ? 0 : 1; });
}

// Aggregates that share a name count together.
void AddAggregates(const AggregateReport& report, Page& page) {
  struct Totals {
    double failing = 0;
    double lag_seconds = 0;
    double pending_steps = 0;
    double steps_computed = 0;
    double samples_read = 0;
  };
  std::map<std::string_view, size_t> positions;
  std::vector<std::string_view> names;
  std::vector<Totals> all;
  for (size_t i = 0; i < report.statuses.size(); ++i) {
    const auto [position, is_new] = positions.emplace(report.config->rules[i].name, all.size());
    if (is_new) names.push_back(position->first);
    Totals& totals = is_new ? all.emplace_back() : all[position->second];
    const engine::AggregateStatus& status = report.statuses[i];
    totals.failing += status.error.empty() ? 0 : 1;
    totals.lag_seconds = std::max(totals.lag_seconds, status.lag_ns / 1e9);
    totals.pending_steps += status.pending_steps;
    totals.steps_computed += status.steps_computed;
    totals.samples_read += status.samples_read;
  }
  const auto add = page.By("aggregate", names, all);
  add("varve_aggregate_failing", "Aggregates of this name whose last run failed.",
      &Totals::failing);
  add("varve_aggregate_lag_seconds", "How long ago the newest run of pending steps began.",
      &Totals::lag_seconds);
  add("varve_aggregate_pending_steps", "Steps up to now that are evaluated when read.",
      &Totals::pending_steps);
  add("varve_aggregate_steps_computed_total", "Steps computed and stored.",
      &Totals::steps_computed);
  add("varve_aggregate_samples_read_total", "Samples read to compute steps.",
      &Totals::samples_read);
}

}  // namespace

Status Metrics(Call& call) {
  const engine::Statistics engine = call.database.GetStatistics();
  Page page;
  AddProcess(call.services, page);
  AddHttp(call.services, page);
  AddIngest(call.services, engine, page);
  AddReads(call.services, page);
  AddStorage(engine, page);
  AddJobs(engine, page);
  if (call.services.membership != nullptr) AddBucket(*call.services.membership, page);
  // The other metrics matter most when the engine is in trouble.
  const auto aggregates = call.services.config.InspectAggregates(/*with_holds=*/false);
  if (aggregates.ok()) AddAggregates(*aggregates, page);
  return call.exchange.Reply(HttpStatus::kOk, "text/plain; version=0.0.4; charset=utf-8",
                             page.text());
}

}  // namespace varve::server::endpoint
