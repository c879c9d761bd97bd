#pragma once

#include <memory>
#include <span>

#include "engine/read/source.h"
#include "engine/snapshot.h"

namespace varve::engine {

// Snapshot::Select over `sources`.
Result<std::unique_ptr<Selection>> SelectFrom(Sources sources, std::span<const Selector> selectors,
                                              const SelectOptions& options);

}  // namespace varve::engine
