#pragma once

#include <memory>

#include "engine/aggregate/ledger.h"
#include "engine/snapshot.h"

namespace varve::engine {

// The samples, the stored steps and the ledger, all of one moment.
struct Shelf {
  // The hull of the steps in `range` that may find an input. A pinned one is the same to all steps,
  // like a constant, and does not count.
  Result<TimeRange> StepsWithInput(size_t index, TimeRange range) const;
  // From the first to the last sample that the folder has for a selector, readable or not.
  Result<TimeRange> StoredExtent(const Selector& selector, TimeRange range) const;

  std::shared_ptr<const Snapshot> samples;
  std::shared_ptr<const Snapshot> steps;  // Null until one has been stored.
  std::shared_ptr<const LedgerView> ledger;
  Timestamp now;
  Budget own_budget;
};

// A snapshot in which aggregates are series like any other.
std::shared_ptr<const Snapshot> SnapshotOf(Shelf shelf);

}  // namespace varve::engine
