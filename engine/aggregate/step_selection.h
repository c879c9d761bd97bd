#pragma once

#include <memory>
#include <span>

#include "engine/aggregate/shelf.h"

namespace varve::engine {

enum class StepPurpose : uint8_t {
  kRead,
  // Only the labels of aggregates' series are wanted. An aggregate that has stored steps in the
  // range is taken at their word unless it is asked for by name, or listing the names of a database
  // would evaluate them all.
  kLookUp,
};

// Snapshot::Select for `snapshot`, which is that of the shelf.
Result<std::unique_ptr<Selection>> SelectWithSteps(const Shelf& shelf, const Snapshot& snapshot,
                                                   std::span<const Selector> selectors,
                                                   const SelectOptions& options,
                                                   StepPurpose purpose);

}  // namespace varve::engine
