#include "server/config/policies.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/model/every.h"
#include "server/config/match.h"
#include "server/config/sections.h"
#include "server/protocol/time_text.h"

namespace varve::server {
namespace {

using engine::kForever;
using engine::Matcher;
using engine::Policy;
using engine::Tier;

constexpr std::string_view kTierExample = R"(tiers = [{ every = "1m", keep = "90d" }])";

Result<int64_t> ReadEvery(const Setting& setting, const Policy& so_far) {
  VARVE_ASSIGN(const int64_t every_ns, setting.Duration());
  if (every_ns < engine::kShortestTierNs || every_ns > engine::kLongestEveryNs) {
    return setting.Fail(fmt::format(R"(every is {}, but must be from "1s" to "1y")", setting.text));
  }
  if (so_far.tiers.empty()) return every_ns;
  const int64_t before_ns = so_far.tiers.back().every_ns;
  if (every_ns <= before_ns) {
    return setting.Fail(fmt::format(
        "the tiers are out of order: every = \"{}\" is no longer than the {} before it; "
        "list them from the finest to the coarsest",
        setting.text, FormatDuration(before_ns)));
  }
  if (every_ns % before_ns == 0) return every_ns;
  return setting.Fail(fmt::format(
      R"(every = "{}" is not a multiple of the {} before it, which must divide it: try "{}")",
      setting.text, FormatDuration(before_ns), FormatDuration(CeilTo(every_ns, before_ns))));
}

Result<Tier> ReadTier(const Setting& table, const Policy& so_far) {
  VARVE_TRY(CheckKeys(table, kTierSection));
  const Setting* every = table.Find("every");
  const Setting* keep = table.Find("keep");
  if (every == nullptr || keep == nullptr) {
    return table.Fail(fmt::format("a tier needs both every and keep, as in {}", kTierExample));
  }
  Tier tier{};
  VARVE_ASSIGN(tier.every_ns, ReadEvery(*every, so_far));
  VARVE_ASSIGN(tier.keep_ns, keep->Duration());

  const std::string_view before = so_far.tiers.empty() ? "raw data" : "the tier before it";
  if (so_far.longest_ns() == kForever) {
    return table.Fail(fmt::format(
        R"(this tier would never be used, as {} is kept forever: set a limit, as in {} = "30d")",
        before, so_far.tiers.empty() ? "raw" : "keep"));
  }
  if (tier.keep_ns >= so_far.longest_ns()) return tier;
  return keep->Fail(
      fmt::format(R"(keep = "{0}" is less than the {1} that {2} is kept; it counts from a )"
                  R"(sample's time, so make it "{1}" or more)",
                  keep->text, FormatDuration(so_far.longest_ns()), before));
}

Status ReadPolicy(const Setting& table, Policy& policy, Config::PolicyDetails& details) {
  VARVE_TRY(CheckKeys(table, kPolicySection));
  details.line = table.line;
  if (const Setting* match = table.Find("match")) {
    VARVE_ASSIGN(policy.match, ReadMatch(*match));
    details.match = match->text;
  }
  if (const Setting* raw = table.Find("raw")) {
    VARVE_ASSIGN(policy.raw_ns, raw->Duration());
  }
  if (const Setting* list = table.Find("tiers")) {
    VARVE_ASSIGN(const auto tiers, list->Tables(kTierExample));
    for (const Setting& item : tiers) {
      VARVE_ASSIGN(const Tier tier, ReadTier(item, policy));
      policy.tiers.push_back(tier);
    }
  }
  if (const Setting* lookback = table.Find("lookback")) {
    VARVE_ASSIGN(details.lookback_ns, lookback->Duration());
  }
  return {};
}

// An earlier policy takes all the series of a later one if it asks nothing that the later does not.
void WarnIfUnreachable(const Setting& table, Config& config) {
  const std::vector<Policy>& policies = config.retention.policies;
  const auto last_asks = [&](const Matcher& matcher) {
    return std::ranges::count(policies.back().match, matcher) != 0;
  };
  for (size_t earlier = 0; earlier + 1 < policies.size(); ++earlier) {
    if (!std::ranges::all_of(policies[earlier].match, last_asks)) continue;
    config.warnings.push_back(table.Remark(
        fmt::format("this policy never applies, as {} takes all its series: move it above that one",
                    config.NameOfPolicy(earlier))));
    return;
  }
}

}  // namespace

Status ReadPolicies(const Setting& list, Config& config) {
  VARVE_ASSIGN(const auto tables, list.Tables("[[policy]], with two brackets, above each"));
  if (tables.size() > Config::kMaxPolicies) {
    return tables[Config::kMaxPolicies].Fail(fmt::format(
        "there may be at most {} policies: join some with a regex", Config::kMaxPolicies));
  }
  bool sets_lookback = false;
  for (const Setting& table : tables) {
    Policy& policy = config.retention.policies.emplace_back();
    Config::PolicyDetails& details = config.details.emplace_back();
    VARVE_TRY(ReadPolicy(table, policy, details));
    WarnIfUnreachable(table, config);
    config.lookback_rules.push_back({policy.match, details.lookback_ns});
    sets_lookback |= details.lookback_ns != query::Request().lookback_ns;
  }
  if (!sets_lookback) config.lookback_rules.clear();
  return {};
}

}  // namespace varve::server
