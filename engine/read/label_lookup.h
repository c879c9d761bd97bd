#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/read/source.h"

namespace varve::engine {

// Snapshot::LabelNames and Snapshot::LabelValues over `sources`.
Result<std::vector<std::string>> LabelNamesIn(const SourceWalk& sources,
                                              std::span<const Selector> selectors,
                                              const LookupOptions& options);
Result<std::vector<std::string>> LabelValuesIn(const SourceWalk& sources, std::string_view name,
                                               std::span<const Selector> selectors,
                                               const LookupOptions& options);

}  // namespace varve::engine
