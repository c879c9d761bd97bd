#include "server/cli/check.h"

#include <fmt/core.h>

#include "server/cli/check_data.h"
#include "server/config/config.h"
#include "server/config/forecast.h"
#include "server/protocol/text.h"
#include "server/protocol/time_text.h"

namespace varve::server {
namespace {

Status CheckConfig(const std::string& path) {
  constexpr size_t kShownBytes = 200;
  VARVE_ASSIGN(const Config config, LoadConfig(path));
  for (const std::string& warning : config.warnings) fmt::print(stderr, "warning: {}\n", warning);
  fmt::print("The configuration is valid.\n");
  const engine::Retention& retention = config.retention;
  if (retention.max_disk_bytes != UINT64_MAX) {
    fmt::print("max_disk: {} bytes\n", retention.max_disk_bytes);
  }
  for (size_t i = 0; i < retention.policies.size(); ++i) {
    fmt::print("{}: {}; lookback {}\n", config.NameOfPolicy(i), DescribeLife(retention.policies[i]),
               FormatDuration(config.details[i].lookback_ns));
  }
  fmt::print("Series that match no policy are kept forever.\n");
  for (const query::AggregateRule& rule : config.rules) {
    fmt::print("aggregate {:?} ({}): every {}, kept {}\n", rule.name, rule.place,
               FormatDuration(rule.every_ns),
               rule.keep_ns == engine::kForever ? "forever" : FormatDuration(rule.keep_ns));
  }
  for (const Token& token : config.tokens) {
    const Grant& grant = token.grant;
    fmt::print("The token at line {} can {}, on {}.\n", token.line, SpellPermissions(grant.can),
               grant.confined() ? Excerpt(grant.match_text, kShownBytes) : "every series");
  }
  if (const auto& bucket = config.bucket) {
    fmt::print("The node {:?} keeps its history in {}/{}, and has {} peers.\n", bucket->node,
               bucket->address.bucket_url, bucket->address.prefix, bucket->peers.size());
  }
  if (config.certificate) fmt::print("The server speaks HTTPS.\n");
  return {};
}

}  // namespace

Status Check(const CheckFlags& flags) {
  if (flags.config) return CheckConfig(*flags.config);
  return flags.repair ? RepairData(flags.data) : CheckData(flags.data);
}

}  // namespace varve::server
