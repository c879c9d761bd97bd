#include "server/config/aggregates.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "engine/model/every.h"
#include "server/config/sections.h"
#include "server/http/text.h"
#include "server/protocol/row_rules.h"
#include "server/protocol/text.h"
#include "server/protocol/time_text.h"

namespace varve::server {
namespace {

// A step each millisecond, as "1ms" typed for "1m" asks, would fill the disk.
constexpr int64_t kShortestEveryNs = 100 * kNanosPerMilli;
// Every rule of a group gets a copy of the group's labels. Generated rules have about ten.
constexpr size_t kMaxLabels = 100;
constexpr size_t kMaxLabelBytes = size_t{16} << 10;

constexpr std::string_view kNameExample = R"("job:requests:rate5m")";
constexpr std::string_view kQueryExample = "'sum by (job) (rate(requests_total[5m]))'";
constexpr std::string_view kLabelsExample = R"(labels = { team = "web" })";

Result<const Setting*> RequiredText(const Setting& table, std::string_view key,
                                    std::string_view example) {
  const Setting* setting = table.Find(key);
  if (setting == nullptr) {
    return table.Fail(fmt::format("this aggregate has no {0}: add {0} = {1}", key, example));
  }
  VARVE_TRY(setting->Text(example).status());
  return setting;
}

Status ReadLabels(const Setting& table, query::AggregateRule& rule) {
  if (table.kind != Setting::kTable) {
    return table.Fail(fmt::format("labels must be a table, as in {}", kLabelsExample));
  }
  for (const Setting& label : table.parts) {
    if (label.kind == Setting::kText) continue;
    return label.Fail(fmt::format(
        "the label {} must be text in quotes, as in {}; a name with a dot needs quotes too",
        Quoted(label.key), kLabelsExample));
  }
  return AddLabels(table, rule);
}

Result<int64_t> ReadKeep(const Setting& keep, int64_t every_ns) {
  VARVE_ASSIGN(const int64_t keep_ns, keep.Duration());
  if (keep_ns >= every_ns) return keep_ns;
  return keep.Fail(fmt::format(
      R"(keep = "{}" is less than one step: make it "{}" or more, and note that m is minutes)",
      keep.text, FormatDuration(every_ns)));
}

// All of it but the query.
Result<query::AggregateRule> ReadRule(const Setting& table) {
  VARVE_ASSIGN(const Setting* name, RequiredText(table, "name", kNameExample));
  VARVE_TRY(CheckAggregateName(*name));
  query::AggregateRule rule{.name = name->text};
  VARVE_ASSIGN(const Setting* every, RequiredText(table, "every", R"("1m")"));
  VARVE_ASSIGN(rule.every_ns, every->Duration());
  VARVE_TRY(CheckInterval(*every, rule.every_ns));
  if (const Setting* keep = table.Find("keep")) {
    VARVE_ASSIGN(rule.keep_ns, ReadKeep(*keep, rule.every_ns));
  }
  if (const Setting* labels = table.Find("labels")) VARVE_TRY(ReadLabels(*labels, rule));
  return rule;
}

}  // namespace

Status ReadAggregates(const Setting& list, Config& config) {
  VARVE_ASSIGN(const auto tables, list.Tables("[[aggregate]], with two brackets, above each"));
  std::map<int64_t, Config::RuleGroup> groups;
  for (const Setting& table : tables) {
    VARVE_TRY(CheckKeys(table, kAggregateSection));
    VARVE_ASSIGN(query::AggregateRule rule, ReadRule(table));
    VARVE_ASSIGN(const Setting* query, RequiredText(table, "query", kQueryExample));
    Config::RuleGroup& group = groups[rule.every_ns];
    VARVE_TRY(AddRule(std::move(rule), *query, group, config));
  }
  for (auto& [every_ns, group] : groups) {
    group.name = "every " + FormatDuration(every_ns);
    group.file = config.path;
    config.rule_groups.push_back(std::move(group));
  }
  return {};
}

Status CheckAggregateName(const Setting& name) {
  if (const Status status = CheckName("name", name.text); !status.ok()) {
    return name.Fail(fmt::format("{}: write one such as {}", status.message(), kNameExample));
  }
  if (name.text.find_first_of("{}") == std::string::npos) return {};
  return name.Fail(
      fmt::format("the name {} has braces: write the name alone, and any labels under "
                  "the key labels",
                  Quoted(name.text)));
}

Status CheckInterval(const Setting& setting, int64_t every_ns) {
  if (every_ns >= kShortestEveryNs && every_ns <= engine::kLongestEveryNs) return {};
  return setting.Fail(fmt::format(R"({} is {}, but must be from "{}" to "{}")", setting.key,
                                  setting.text, FormatDuration(kShortestEveryNs),
                                  FormatDuration(engine::kLongestEveryNs)));
}

Status AddLabels(const Setting& table, query::AggregateRule& rule) {
  for (const Setting& label : table.parts) {
    if (label.key.empty() || label.key == engine::kNameLabel) {
      return label.Fail(
          fmt::format("{} cannot be set as a label: remove or rename it", Quoted(label.key)));
    }
    rule.labels[label.key] = label.text;
  }
  size_t bytes = 0;
  for (const auto& [name, value] : rule.labels) bytes += name.size() + value.size();
  if (rule.labels.size() <= kMaxLabels && bytes <= kMaxLabelBytes) return {};
  return table.Fail(fmt::format("an aggregate may set at most {} labels, of {} KiB in all",
                                kMaxLabels, kMaxLabelBytes >> 10));
}

Status AddRule(query::AggregateRule rule, const Setting& query, Config::RuleGroup& group,
               Config& config) {
  if (config.rules.size() == Config::kMaxAggregates) {
    return query.Fail(fmt::format("there may be at most {} aggregates, recording rules included",
                                  Config::kMaxAggregates));
  }
  rule.query = Trim(query.text);
  rule.place = query.Place();
  group.rules.push_back(config.rules.size());
  config.rules.push_back(std::move(rule));
  return {};
}

}  // namespace varve::server
