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
#include "query/query.h"
#include "server/access/token.h"
#include "server/http/tls.h"

namespace varve::server {

// The default is what a server without a file runs on.
struct Config {
  // Thousands of lines. Each series is tried against the policies in turn, so they have a limit
  // too.
  static constexpr size_t kMaxFileBytes = size_t{1} << 20;
  static constexpr size_t kMaxPolicies = 1000;

  // What the engine need not know of a policy.
  struct PolicyDetails {
    size_t line = 0;
    std::string match = "{}";  // As written.
    int64_t lookback_ns = query::Request().lookback_ns;
  };

  // As in `policy 2 (line 7, {db="home"})`.
  std::string NameOfPolicy(size_t index) const;

  std::string path;  // Empty if there is no file.
  engine::Retention retention;
  std::vector<PolicyDetails> details;  // One for each policy.
  // One for each policy, or none if all have the default.
  std::vector<query::LookbackRule> lookback_rules;
  std::vector<Token> tokens;
  std::optional<Certificate> certificate;
  std::vector<std::string> warnings;  // Each starts with the file and the line.
};

// Both fail with kInvalid, and name the file, the line, the cause and what to write instead.
Result<Config> ParseConfig(std::string_view toml, const std::string& path);
Result<Config> LoadConfig(const std::string& path);

}  // namespace varve::server
