#include "server/client/status.h"

#include <fmt/format.h>

#include <array>
#include <vector>

#include "engine/base/error.h"
#include "server/client/terminal.h"
#include "server/config/forecast.h"

namespace varve::client {
namespace {

std::string Text(const Document& value) {
  return value.is_null() ? "-" : Printable(value.get<std::string>());
}
std::string Count(const Document& value) { return FormatCount(value.get<uint64_t>()); }
std::string Size(const Document& value) { return server::FormatSize(value.get<uint64_t>()); }

// To the second.
std::string Time(const Document& value) {
  const std::string text = Text(value);
  return !text.contains('.') ? text : text.substr(0, text.find('.')) + "Z";
}

Table Overview(const Document& parts) {
  Table table({"VARVE", Text(parts.at("buildinfo").at("version"))});
  if (parts.contains("tsdb")) {
    table.Add({"Series", Count(parts.at("tsdb").at("headStats").at("numSeries"))});
  }
  if (!parts.contains("retention")) return table;
  const Document& store = parts.at("retention");
  const uint64_t sealed = store.at("sealedSamples");
  const uint64_t unsealed = store.at("unsealedSamples");
  const uint64_t buckets = store.at("buckets");
  table.Add({"Samples", fmt::format("{} ({} not sealed yet)", FormatCount(sealed + unsealed),
                                    FormatCount(unsealed))});
  if (buckets > 0) table.Add({"Buckets", FormatCount(buckets)});
  const Document& quota = store.at("maxDiskBytes");
  table.Add({"Disk",
             fmt::format("{}{} ({} in the log)", Size(store.at("diskBytes")),
                         quota.is_null() ? "" : " of " + Size(quota), Size(store.at("logBytes")))});
  if (sealed + buckets > 0) {
    table.Add({buckets > 0 ? "Bytes a sample or bucket" : "Bytes a sample",
               fmt::format("{:.2f}, once sealed",
                           store.at("chunkBytes").get<double>() / (sealed + buckets))});
  }
  if (!store.at("heldUntil").is_null() && !store.at("policies").empty()) {
    table.Add({"Aging waits until", Time(store.at("heldUntil"))});
  }
  return table;
}

Table Levels(const Document& retention) {
  Table table({"DISK", "LEVEL", ">SIZE", "FROM", "TO"});
  const auto add = [&](const std::string& owner, const Document& contents) {
    for (const Document& level : contents.at("levels")) {
      table.Add({owner, Text(level.at("level")), Size(level.at("bytes")), Time(level.at("minTime")),
                 Time(level.at("maxTime"))});
    }
  };
  size_t number = 0;
  for (const Document& policy : retention.at("policies")) {
    add(fmt::format("policy {}", ++number), policy);
  }
  add("no policy", retention.at("unmatched"));
  return table;
}

Table Metrics(const Document& tsdb) {
  Table table({"METRIC", ">SERIES"});
  for (const Document& metric : tsdb.at("seriesCountByMetricName")) {
    table.Add({Text(metric.at("name")), Count(metric.at("value"))});
  }
  return table;
}

Table LabelNames(const Document& tsdb) {
  Table table({"LABEL", ">VALUES"});
  for (const Document& label : tsdb.at("labelValueCountByLabelName")) {
    table.Add({Text(label.at("name")), Count(label.at("value"))});
  }
  return table;
}

Table Policies(const Document& retention) {
  Table table({"POLICY", "MATCH", ">SERIES", "KEEPS", "NEXT"});
  size_t number = 0;
  for (const Document& policy : retention.at("policies")) {
    std::string keeps = "raw " + Text(policy.at("raw"));
    for (const Document& tier : policy.at("tiers")) {
      keeps += fmt::format(", {} {}", Text(tier.at("every")), Text(tier.at("keep")));
    }
    std::vector<std::string> next;
    for (const auto& [member, verb] :
         {std::pair("nextDownsampling", "downsamples"), std::pair("nextExpiry", "expires")}) {
      const Document& event = policy.at(member);
      if (event.is_null()) continue;
      next.push_back(
          fmt::format("{} {} at {}", verb, Size(event.at("bytes")), Time(event.at("at"))));
    }
    const std::string match = Text(policy.at("match"));
    table.Add({std::to_string(++number), match.empty() ? "all" : match, Count(policy.at("series")),
               keeps, next.empty() ? "-" : fmt::to_string(fmt::join(next, "; "))});
  }
  return table;
}

Table Aggregates(const Document& aggregates) {
  Table table({"AGGREGATE", "EVERY", "KEEP", ">PENDING STEPS", "LAST RUN", "HEALTH"});
  for (const Document& aggregate : aggregates) {
    const Document& error = aggregate.at("lastError");
    table.Add({Text(aggregate.at("name")), Text(aggregate.at("every")), Text(aggregate.at("keep")),
               Count(aggregate.at("pendingSteps")), Time(aggregate.at("lastRun")),
               error.is_null() ? Text(aggregate.at("health")) : Text(error)});
  }
  return table;
}

Table Jobs(const Document& jobs) {
  Table table({"JOB", ">BACKLOG", ">RUNS", ">FAILURES", ">BUSY", "LAST RUN", "ERROR"});
  for (const Document& job : jobs) {
    table.Add({Text(job.at("name")), Count(job.at("backlog")), Count(job.at("runs")),
               Count(job.at("failures")),
               fmt::format("{:.1f}s", job.at("busySeconds").get<double>()), Time(job.at("lastRun")),
               Text(job.at("lastError"))});
  }
  return table;
}

std::string Draw(const Document& parts) {
  using Section = std::pair<const char*, Table (*)(const Document&)>;
  static constexpr auto kSections = std::to_array<Section>({{"retention", Levels},
                                                            {"tsdb", Metrics},
                                                            {"tsdb", LabelNames},
                                                            {"retention", Policies},
                                                            {"aggregates", Aggregates},
                                                            {"jobs", Jobs}});
  const Terminal terminal = Terminal::Of(stdout);
  std::string text = Overview(parts).Draw(terminal);
  for (const auto& [part, tabulate] : kSections) {
    if (!parts.contains(part)) continue;
    const Table table = tabulate(parts.at(part));
    if (!table.empty()) text += "\n" + table.Draw(terminal);
  }
  return text;
}

}  // namespace

Status ShowStatus(const Remote& remote, const StatusFlags& flags) {
  Connection connection(remote);
  Document parts;
  VARVE_ASSIGN(parts["buildinfo"], connection.Fetch("/api/v1/status/buildinfo"));
  std::vector<std::string> missing;
  for (const char* const part : {"tsdb", "retention", "aggregates", "jobs"}) {
    Result<Document> data = connection.Fetch(fmt::format("/api/v1/status/{}", part),
                                             {{"limit", std::to_string(flags.top)}});
    if (data.ok()) {
      parts[part] = *std::move(data);
    } else {
      missing.push_back(fmt::format("\n  status/{}: {}", part, data.status().message()));
    }
  }
  VARVE_TRY(Print(flags.format == "json" ? server::json::Dump(parts) + "\n" : Draw(parts)));
  if (missing.empty()) return {};
  return Error(StatusCode::kUnprocessable, "some parts are missing:{}", fmt::join(missing, ""));
}

}  // namespace varve::client
