#pragma once

// Every key of the configuration file, by the table that it belongs in.

#include <cstdint>

#include "server/config/setting.h"

namespace varve::server {

enum SectionKind : uint8_t { kTopSection, kPolicySection, kTierSection };

inline Status CheckKeys(const Setting& table, SectionKind kind) {
  static const Section kSections[] = {
      {"at the top of the file, above the first [[policy]]", {"max_disk", "policy"}},
      {"in a policy, below a [[policy]] line", {"match", "raw", "tiers", "lookback"}},
      {R"(in a tier, as in tiers = [{ every = "1m", keep = "90d" }])", {"every", "keep"}},
  };
  return table.CheckKeys(kSections[kind], kSections);
}

}  // namespace varve::server
