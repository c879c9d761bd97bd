#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/read/source.h"

namespace varve::engine {

// Snapshot::LabelValues of `name`, or with none Snapshot::LabelNames, for some sources.
Result<std::vector<std::string>> LabelTextsIn(
    const SourceWalk& sources, std::optional<std::string_view> name,
    std::span<const Selector> selectors, const LookupOptions& options,
    std::span<const std::vector<std::string>> found_elsewhere = {});

}  // namespace varve::engine
