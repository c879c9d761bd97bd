#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/read/source.h"

namespace varve::engine {

// Snapshot::LabelNames and Snapshot::LabelValues over `sources`.
Result<std::vector<std::string>> LabelNamesIn(const Sources& sources,
                                              std::span<const Selector> selectors, TimeRange range);
Result<std::vector<std::string>> LabelValuesIn(const Sources& sources, std::string_view name,
                                               std::span<const Selector> selectors,
                                               TimeRange range);

}  // namespace varve::engine
