#pragma once

#include <memory>
#include <span>

#include "engine/read/source.h"
#include "engine/snapshot.h"

namespace varve::engine {

// Snapshot::Select over `sources`.
Result<std::unique_ptr<Selection>> SelectFrom(Sources sources, std::span<const Selector> selectors,
                                              const SelectOptions& options);

// What a selection fails with past its `max_series`.
Status TooManySeries(size_t max_series);

}  // namespace varve::engine
