#include "server/config/config.h"

#include "engine/base/error.h"
#include "server/cli/memory.h"
#include "server/config/access.h"
#include "server/config/aggregates.h"
#include "server/config/bucket.h"
#include "server/config/files.h"
#include "server/config/policies.h"
#include "server/config/rule_files.h"
#include "server/config/scrape_files.h"
#include "server/config/sections.h"
#include "server/config/setting.h"
#include "server/protocol/text.h"

namespace varve::server {
namespace {

constexpr size_t kShownBytes = 200;

Result<uint64_t> ReadQuota(const Setting& setting) {
  VARVE_ASSIGN(const std::string_view text, setting.Text(R"("500GiB")"));
  if (Result<uint64_t> bytes = ParseSize(text); bytes.ok()) return bytes;
  return setting.Fail(
      fmt::format(R"(max_disk: {} is not a size: write one such as "500GiB", or leave the key out )"
                  "for no quota",
                  Quoted(text)));
}

}  // namespace

std::string Config::NameOfPolicy(size_t index) const {
  return fmt::format("policy {} (line {}, {})", index + 1, details[index].line,
                     Excerpt(details[index].match, kShownBytes));
}

Result<Config> ParseConfig(std::string_view toml, const std::string& path) {
  const std::string file = Excerpt(path, path.size());
  if (toml.size() > Config::kMaxFileBytes) {
    return Error(StatusCode::kInvalid, "{}: a configuration file may have at most {} MiB", file,
                 Config::kMaxFileBytes >> 20);
  }
  VARVE_ASSIGN(const Setting root, Setting::Parse(toml, file));
  VARVE_TRY(CheckKeys(root, kTopSection));
  Config config{.path = path};
  if (const Setting* quota = root.Find("max_disk")) {
    VARVE_ASSIGN(config.retention.max_disk_bytes, ReadQuota(*quota));
  }
  if (const Setting* policies = root.Find("policy")) VARVE_TRY(ReadPolicies(*policies, config));
  VARVE_TRY(ReadAccess(root, config));
  if (const Setting* table = root.Find("bucket")) {
    VARVE_ASSIGN(config.bucket, ReadBucket(*table));
  }
  if (const Setting* files = root.Find("rule_files")) VARVE_TRY(ReadRuleFiles(*files, config));
  if (const Setting* files = root.Find("scrape_files")) VARVE_TRY(ReadScrapeFiles(*files, config));
  if (config.bucket && !config.bucket->roles.write && !config.scrape_jobs.empty()) {
    return root.Find("scrape_files")->Fail(R"(a node that scrapes needs the role "write")");
  }
  if (const Setting* tables = root.Find("aggregate")) VARVE_TRY(ReadAggregates(*tables, config));
  VARVE_ASSIGN(config.aggregates, query::CompileAggregates(config.rules, config.lookback_rules));
  return config;
}

Result<Config> LoadConfig(const std::string& path) {
  VARVE_ASSIGN(const std::string toml, ReadStart(path, Config::kMaxFileBytes, "the configuration"));
  return ParseConfig(toml, path);
}

}  // namespace varve::server
