#pragma once

// Every key of the configuration file, by the table that it belongs in.

#include <cstdint>

#include "server/config/setting.h"

namespace varve::server {

enum SectionKind : uint8_t {
  kTopSection,
  kPolicySection,
  kTierSection,
  kAggregateSection,
  kTokenSection,
  kTlsSection,
  kBucketSection
};

inline Status CheckKeys(const Setting& table, SectionKind kind) {
  static const Section kSections[] = {
      {"at the top of the file, above the first [[policy]] or [[aggregate]]",
       {"max_disk", "rule_files", "scrape_files", "policy", "aggregate", "token", "tls", "bucket"}},
      {"in a policy, below a [[policy]] line", {"match", "raw", "tiers", "lookback"}},
      {R"(in a tier, as in tiers = [{ every = "1m", keep = "90d" }])", {"every", "keep"}},
      {"in an aggregate, below an [[aggregate]] line",
       {"name", "query", "every", "keep", "labels"}},
      {"in a token, below a [[token]] line", {"sha256", "can", "match"}},
      {"below a [tls] line", {"cert_file", "key_file"}},
      {"below a [bucket] line", {"url", "node", "roles", "peers", "cache", "upload_every"}},
  };
  return table.CheckKeys(kSections[kind], kSections);
}

}  // namespace varve::server
