#include "server/access/visible_metadata.h"

#include <algorithm>
#include <array>
#include <iterator>
#include <string>
#include <tuple>

#include "server/config/match.h"

namespace varve::server {
namespace {

using engine::MetricMetadata;
using Names = std::vector<std::string>;

// What the series of a family add to its name, in OpenMetrics.
constexpr std::array kSuffixes = {"",      "_total",  "_bucket", "_count",  "_sum",
                                  "_gsum", "_gcount", "_info",   "_created"};

bool HasFamily(const Names& sorted, const std::string& family) {
  return std::ranges::any_of(kSuffixes, [&](const char* suffix) {
    return std::ranges::binary_search(sorted, family + suffix);
  });
}

Result<Names> NamesIn(const engine::Snapshot& snapshot, const std::string& scope) {
  VARVE_ASSIGN(const engine::Selector match, ParseMatch(scope.empty() ? "{}" : scope));
  return snapshot.LabelValues(engine::kNameLabel, {&match, 1}, {});
}

}  // namespace

Result<std::vector<MetricMetadata>> VisibleMetadata(engine::Database& database,
                                                    const Grant& reader) {
  const std::shared_ptr<const engine::Snapshot> snapshot = database.TakeSnapshot();
  std::vector<MetricMetadata> visible;
  for (const std::string& scope : database.MetadataScopes()) {
    std::vector<MetricMetadata> families = database.Metadata(scope);
    if (reader.confined() || !scope.empty()) {
      VARVE_ASSIGN(const Names names, NamesIn(*snapshot, scope));
      std::erase_if(families, [&](const auto& family) { return !HasFamily(names, family.name); });
    }
    std::ranges::move(families, std::back_inserter(visible));
  }
  std::ranges::sort(visible, {}, [](const MetricMetadata& family) {
    return std::tie(family.name, family.type, family.help, family.unit);
  });
  visible.erase(std::unique(visible.begin(), visible.end()), visible.end());
  return visible;
}

}  // namespace varve::server
