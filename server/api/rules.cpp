// The aggregates and how they fare: as Prometheus lists its rules, and in full.

#include "server/api/rules.h"

#include <algorithm>

#include "server/api/arguments.h"
#include "server/api/data_reply.h"
#include "server/api/endpoints.h"
#include "server/api/read.h"
#include "server/http/text.h"
#include "server/protocol/time_text.h"

namespace varve::server {
namespace {

using engine::AggregateStatus;
using json::Document;
using query::AggregateRule;

double Seconds(int64_t duration_ns) { return static_cast<double>(duration_ns) / kNanosPerSecond; }

// Prometheus spells "never" as the year 1.
std::string FormatEvaluation(std::optional<Timestamp> time) {
  return time ? FormatTime(*time) : "0001-01-01T00:00:00Z";
}

std::string_view HealthOf(const AggregateStatus& status) {
  if (!status.error.empty()) return "err";
  return status.last_run || status.pending_steps == 0 ? "ok" : "unknown";
}

// Which rules a request to /api/v1/rules asks for.
class RuleFilter {
 public:
  static Result<RuleFilter> Of(const Call& call) {
    const std::string_view type = call.parameters.Get("type");
    RuleFilter filter;
    filter.only_alerts_ = EqualsIgnoringCase(type, "alert");
    if (!type.empty() && !filter.only_alerts_ && !EqualsIgnoringCase(type, "record")) {
      return BadArgument("type", "it must be alert or record");
    }
    filter.names_ = call.parameters.GetAll("rule_name[]");
    filter.groups_ = call.parameters.GetAll("rule_group[]");
    filter.files_ = call.parameters.GetAll("file[]");
    VARVE_ASSIGN(filter.selectors_,
                 MatchArgument(call.parameters, call.services.options.query_limits));
    return filter;
  }

  bool Wants(const Config::RuleGroup& group) const {
    return !only_alerts_ && Lists(groups_, group.name) && Lists(files_, group.file);
  }

  // As in Prometheus, selectors see only the labels that the rule sets.
  bool Wants(const AggregateRule& rule) const {
    const auto passes = [&](const engine::Matcher& matcher) {
      const auto label = rule.labels.find(matcher.name());
      return matcher.Matches(label == rule.labels.end() ? std::string_view() : label->second);
    };
    const auto satisfies = [&](const engine::Selector& selector) {
      return std::ranges::all_of(selector, passes);
    };
    return Lists(names_, rule.name) &&
           (selectors_.empty() || std::ranges::any_of(selectors_, satisfies));
  }

 private:
  static bool Lists(const std::vector<std::string_view>& wanted, std::string_view text) {
    return wanted.empty() || std::ranges::count(wanted, text) != 0;
  }

  bool only_alerts_ = false;
  std::vector<std::string_view> names_;
  std::vector<std::string_view> groups_;
  std::vector<std::string_view> files_;
  std::vector<engine::Selector> selectors_;
};

// What both endpoints say of an aggregate.
Document DescribeRule(const AggregateRule& rule, const AggregateStatus& status) {
  return {{"name", rule.name},
          {"query", rule.query},
          {"labels", rule.labels},
          {"health", HealthOf(status)},
          {"lag", Seconds(status.lag_ns)},
          {"pendingSteps", status.pending_steps}};
}

Document DescribeRecording(const AggregateRule& rule, const AggregateStatus& status) {
  Document document = DescribeRule(rule, status);
  if (!status.error.empty()) document["lastError"] = status.error;
  document["evaluationTime"] = status.last_run_seconds;
  document["lastEvaluation"] = FormatEvaluation(status.last_run);
  document["type"] = "recording";
  return document;
}

// Adds the group to `groups`, unless the filter leaves it no rule.
void AddGroup(const Config::RuleGroup& group, const AggregateReport& report,
              const RuleFilter& filter, Document& groups) {
  Document rules = Document::array();
  double seconds = 0;
  std::optional<Timestamp> last_run;
  for (const size_t index : group.rules) {
    const AggregateRule& rule = report.config->rules[index];
    const AggregateStatus& status = report.statuses[index];
    seconds += status.last_run_seconds;
    last_run = std::max(last_run, status.last_run);
    if (filter.Wants(rule)) rules.push_back(DescribeRecording(rule, status));
  }
  if (rules.empty()) return;
  const AggregateRule& any = report.config->rules[group.rules.front()];
  // Clients that read it as an integer refuse "60.0".
  const Document interval = any.every_ns % kNanosPerSecond == 0
                                ? Document(any.every_ns / kNanosPerSecond)
                                : Document(Seconds(any.every_ns));
  groups.push_back({{"name", group.name},
                    {"file", group.file},
                    {"rules", std::move(rules)},
                    {"interval", interval},
                    {"limit", any.max_series == SIZE_MAX ? 0 : any.max_series},
                    {"evaluationTime", seconds},
                    {"lastEvaluation", FormatEvaluation(last_run)}});
}

void AddHolds(const AggregateRule& rule, const AggregateStatus& status, Document& holds) {
  for (const AggregateStatus::Hold& hold : status.holds) {
    holds.push_back({{"aggregate", rule.name},
                     {"input", hold.input},
                     {"minTime", FormatTime(hold.times.first)},
                     {"maxTime", FormatTime(hold.times.last)}});
  }
}

Document DescribeInFull(const AggregateRule& rule, const AggregateStatus& status) {
  Document holds = Document::array();
  AddHolds(rule, status, holds);
  Document document = DescribeRule(rule, status);
  document.update(
      {{"place", rule.place},
       {"every", FormatDuration(rule.every_ns)},
       {"keep", FormatDuration(rule.keep_ns)},
       {"lastRun", status.last_run ? Document(FormatTime(*status.last_run)) : Document()},
       {"lastError", status.error.empty() ? Document() : Document(status.error)},
       {"stepsComputed", status.steps_computed},
       {"samplesRead", status.samples_read},
       {"heldInputs", std::move(holds)}});
  return document;
}

}  // namespace

Document DescribeHolds(const AggregateReport& report) {
  Document holds = Document::array();
  for (size_t i = 0; i < report.statuses.size(); ++i) {
    AddHolds(report.config->rules[i], report.statuses[i], holds);
  }
  return holds;
}

Status endpoint::Rules(Call& call) {
  VARVE_ASSIGN(const RuleFilter filter, RuleFilter::Of(call));
  // Rules tell of everybody's series. It is no error, since Grafana asks whenever it loads.
  if (call.grant.confined()) return SendData(call, {{"groups", Document::array()}});
  VARVE_ASSIGN(const AggregateReport report,
               call.services.config.InspectAggregates(/*with_holds=*/false));
  Document groups = Document::array();
  for (const Config::RuleGroup& group : report.config->rule_groups) {
    if (filter.Wants(group)) AddGroup(group, report, filter, groups);
  }
  return SendData(call, {{"groups", std::move(groups)}});
}

Status endpoint::Aggregates(Call& call) {
  return RunRead(call, ReadKind::kLookup, [&](Admission&) -> Status {
    VARVE_ASSIGN(const AggregateReport report,
                 call.services.config.InspectAggregates(/*with_holds=*/true));
    Document aggregates = Document::array();
    for (size_t i = 0; i < report.statuses.size(); ++i) {
      aggregates.push_back(DescribeInFull(report.config->rules[i], report.statuses[i]));
    }
    return SendData(call, std::move(aggregates));
  });
}

}  // namespace varve::server
