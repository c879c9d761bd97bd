#pragma once

#include <memory>
#include <span>

#include "engine/read/source.h"
#include "engine/snapshot.h"

namespace varve::engine {

// Snapshot::Select over `sources`.
Result<std::unique_ptr<Selection>> SelectFrom(const SourceWalk& sources,
                                              std::span<const Selector> selectors,
                                              const SelectOptions& options);

// Fails with kLimit if a selection has outgrown its budget.
Status CheckFits(size_t selection_bytes, const Budget& budget);
// What a selection fails with past its `max_series`.
Status TooManySeries(size_t max_series);

}  // namespace varve::engine
