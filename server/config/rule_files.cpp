#include "server/config/rule_files.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <set>

#include "server/config/aggregates.h"
#include "server/config/prometheus_yaml.h"
#include "server/config/yaml.h"
#include "server/http/text.h"
#include "server/protocol/text.h"

namespace varve::server {
namespace {

// Prometheus's default evaluation_interval.
constexpr int64_t kDefaultEveryNs = 60 * kNanosPerSecond;

enum RuleLevel : uint8_t { kFileLevel, kGroupLevel, kRuleLevel };

// vmalert and Mimir add these to a group, and they change what its rules compute.
constexpr auto kForeignKeys =
    std::to_array<std::string_view>({"eval_offset", "extra_filter_labels", "headers", "params",
                                     "source_tenants", "tenant", "type"});

Status CheckKeys(const Setting& table, RuleLevel level) {
  // The tolerated keys are those of Thanos, Mimir and vmalert.
  static const Section kSections[] = {
      {"at the top of the file", {"groups"}, {"namespace"}},
      {"in a group, beside its name",
       {"name", "interval", "limit", "labels", "query_offset", "rules"},
       [] {
         std::vector<std::string_view> keys(kForeignKeys.begin(), kForeignKeys.end());
         keys.insert(keys.end(), {"align_evaluation_time_on_interval", "concurrency", "debug",
                                  "eval_alignment", "eval_delay", "evaluation_delay",
                                  "notifier_headers", "partial_response_strategy"});
         return keys;
       }()},
      {"in a rule, below rules:",
       {"record", "alert", "expr", "labels", "for", "keep_firing_for", "annotations"},
       {"debug", "update_entries_limit"}},
  };
  constexpr std::array kShapes = {
      "a rule file starts with groups:", "a group is a mapping, as in - name: example",
      "a rule is a mapping, as in - record: job:requests:rate5m"};
  if (table.kind != Setting::kTable) return table.Fail(kShapes[level]);
  return table.CheckKeys(kSections[level], kSections);
}

Status ReadRuleLabels(const Setting& owner, query::AggregateRule& rule) {
  VARVE_ASSIGN(const Setting* labels, Find(owner, "labels", Setting::kTable));
  if (labels == nullptr) return {};
  for (const Setting& label : labels->parts) {
    if (label.kind == Setting::kText || label.IsNull()) continue;
    return label.Fail(
        fmt::format("the label {} must be text: put it in quotes", Quoted(label.key)));
  }
  return AddLabels(*labels, rule);
}

// What a group's recording rules have in common.
Result<query::AggregateRule> ReadDefaults(const Setting& group) {
  for (const std::string_view key : kForeignKeys) {
    const Setting* foreign = FindGiven(group, key);
    if (foreign == nullptr || (key == "type" && foreign->text == "prometheus")) continue;
    return foreign->Fail(fmt::format(
        "{} is not a key of Prometheus's, and would change what this group records: remove it",
        key));
  }
  query::AggregateRule rule;
  VARVE_ASSIGN(rule.every_ns, ReadDuration(group, "interval"));
  if (rule.every_ns == 0) {
    rule.every_ns = kDefaultEveryNs;
  } else {
    VARVE_TRY(CheckInterval(*group.Find("interval"), rule.every_ns));
  }
  // It has Prometheus wait for late samples, which reach an aggregate whenever they come.
  VARVE_TRY(ReadDuration(group, "query_offset").status());
  if (const Setting* limit = FindGiven(group, "limit")) {
    const std::optional<int64_t> series = ParseInteger<int64_t>(limit->text);
    if (!series) return limit->Fail("limit must be a whole number of series, or 0 for no limit");
    if (*series > 0) rule.max_series = *series;
  }
  VARVE_TRY(ReadRuleLabels(group, rule));
  return rule;
}

// Reads one file into a configuration.
class RuleFile {
 public:
  RuleFile(const std::string& path, Config& config) : path_(path), config_(config) {}

  Status Read(const std::string& yaml) {
    const std::string file = Excerpt(path_, path_.size());
    VARVE_ASSIGN(const std::vector<Setting> documents, ParseYaml(yaml, file));
    if (documents.size() > 1) {
      config_.warnings.push_back(documents[1].Remark(
          "only the first document is read, as in Prometheus: move these groups into it"));
    }
    const Setting& root = documents.front();
    if (root.IsNull()) return {};
    if (root.Find("apiVersion") != nullptr) {
      return root.Fail("this is a Kubernetes resource: save what is under its spec as the file");
    }
    VARVE_TRY(CheckKeys(root, kFileLevel));
    return ForEachItem(root, "groups", [&](const Setting& group) { return ReadGroup(group); });
  }

 private:
  Status ReadGroup(const Setting& table) {
    VARVE_TRY(CheckKeys(table, kGroupLevel));
    VARVE_ASSIGN(const Setting* name, Find(table, "name", Setting::kText));
    if (name == nullptr) return table.Fail("this group has no name: add name: example");
    if (!group_names_.insert(name->text).second) {
      return name->Fail(
          fmt::format("this file already has a group {}: rename one", Quoted(name->text)));
    }
    // A group that only alerts is another program's, and may hold what that one understands.
    const Result<query::AggregateRule> defaults = ReadDefaults(table);
    Config::RuleGroup group{.name = name->text, .file = path_};
    std::vector<std::string> alerts;
    VARVE_TRY(ForEachItem(table, "rules", [&](const Setting& rule) -> Status {
      VARVE_TRY(CheckKeys(rule, kRuleLevel));
      VARVE_ASSIGN(const Setting* record, Find(rule, "record", Setting::kText));
      VARVE_ASSIGN(const Setting* alert, Find(rule, "alert", Setting::kText));
      VARVE_ASSIGN(const Setting* expr, Find(rule, "expr", Setting::kText));
      if ((record == nullptr) == (alert == nullptr)) {
        return rule.Fail("a rule has either record or alert, as in record: job:requests:rate5m");
      }
      if (expr == nullptr) return rule.Fail("this rule has no expr: add one, as in expr: sum(up)");
      if (alert != nullptr) {
        alerts.push_back(Quoted(alert->text));
        return {};
      }
      VARVE_TRY(defaults.status());
      VARVE_ASSIGN(query::AggregateRule recording, ReadRecording(rule, *record, *defaults));
      return AddRule(std::move(recording), *expr, group, config_);
    }));
    if (!alerts.empty()) {
      config_.warnings.push_back(
          table.Remark(fmt::format("the alerting rules of group {} are not run: {}",
                                   Quoted(group.name), fmt::join(alerts, ", "))));
    }
    if (!group.rules.empty()) config_.rule_groups.push_back(std::move(group));
    return {};
  }

  static Result<query::AggregateRule> ReadRecording(const Setting& table, const Setting& name,
                                                    query::AggregateRule rule) {
    VARVE_TRY(CheckAggregateName(name));
    rule.name = name.text;
    VARVE_TRY(ReadRuleLabels(table, rule));
    // Generators write every key, with its zero value.
    VARVE_ASSIGN(const int64_t pending_ns, ReadDuration(table, "for"));
    VARVE_ASSIGN(const int64_t firing_ns, ReadDuration(table, "keep_firing_for"));
    if (pending_ns == 0 && firing_ns == 0 && !FindGiven(table, "annotations")) return rule;
    return table.Fail("only an alerting rule has for, keep_firing_for or annotations: remove them");
  }

  const std::string& path_;
  Config& config_;
  std::set<std::string> group_names_;
};

}  // namespace

Status ReadRuleFiles(const Setting& list, Config& config) {
  return ForEachYamlFile(list, R"("rules/*.yml")", "the rule file", config,
                         [&](const std::string& path, const std::string& yaml) {
                           return RuleFile(path, config).Read(yaml);
                         });
}

}  // namespace varve::server
