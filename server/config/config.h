#pragma once

// The configuration file; docs/configuration.md describes it.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/base/status.h"
#include "engine/model/policy.h"
#include "query/aggregates.h"
#include "query/query.h"
#include "server/access/token.h"
#include "server/cluster/settings.h"
#include "server/http/tls.h"
#include "server/scrape/job.h"

namespace varve::server {

// The default is what a server without a file runs on.
struct Config {
  // Thousands of lines. Each series is tried against the policies in turn, so they have a limit
  // too.
  static constexpr size_t kMaxFileBytes = size_t{1} << 20;
  static constexpr size_t kMaxPolicies = 1000;
  // The rule sets of a large Kubernetes cluster record a few hundred names.
  static constexpr size_t kMaxAggregates = 10'000;

  // What the engine need not know of a policy.
  struct PolicyDetails {
    size_t line = 0;
    std::string match = "{}";  // As written.
    int64_t lookback_ns = query::Request().lookback_ns;
  };

  // A rule file's group, or the [[aggregate]] tables with one interval.
  struct RuleGroup {
    std::string name;
    std::string file;
    std::vector<size_t> rules;  // At least one. They share their interval and their limit.
  };

  // As in `policy 2 (line 7, {db="home"})`.
  std::string NameOfPolicy(size_t index) const;

  std::string path;  // Empty if there is no file.
  engine::Retention retention;
  std::vector<PolicyDetails> details;  // One for each policy.
  // One for each policy, or none if all have the default.
  std::vector<query::LookbackRule> lookback_rules;
  std::vector<query::AggregateRule> rules;  // Those of rule files come first.
  std::vector<RuleGroup> rule_groups;
  std::vector<engine::Aggregate> aggregates;  // One for each rule.
  scrape::Jobs scrape_jobs;
  std::vector<Token> tokens;
  std::optional<Certificate> certificate;
  std::optional<BucketSettings> bucket;
  std::vector<std::string> warnings;  // Each starts with the file and the line.
};

// Both read the other files that it names. They fail with kInvalid, and name the file, the line,
// the cause and what to write instead.
Result<Config> ParseConfig(std::string_view toml, const std::string& path);
Result<Config> LoadConfig(const std::string& path);

}  // namespace varve::server
