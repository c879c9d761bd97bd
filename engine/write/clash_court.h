#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <optional>

#include "engine/snapshot.h"
#include "engine/write/catalog.h"
#include "engine/write/spellings.h"

namespace varve::engine {

// Names this series, and those that have further tags.
Result<Selector> SelectorOf(const Metric& metric, Tags tags);

// Keeps each series under the one spelling that stored it first. A point that spells it otherwise
// is refused. A protocol without fields spells nothing, so where either side is of that kind the
// samples join the series instead. Serves one Catalog, and one thread at a time.
class ClashCourt {
 public:
  ClashCourt(Catalog& catalog, const Spellings& spellings)
      : catalog_(catalog), spellings_(spellings) {}

  // `stored` holds every write that comes before this one. `erasures` is the Inventory's.
  Status Settle(const Snapshot& stored, uint64_t erasures, ResolvedBatch& batch);

 private:
  // Where a series' samples go.
  struct Owner {
    uint32_t row;
    uint32_t metric;

    bool operator==(const Owner&) const = default;
  };
  using Owners = absl::flat_hash_map<Fingerprint, Owner, Fingerprint::Hash>;

  class Hearing;

  Catalog& catalog_;
  const Spellings& spellings_;
  Owners stored_owners_;
  Owners joiners_;         // The first spelling to have joined each series whose owner has none.
  uint64_t erasures_ = 0;  // As it stood when those were found.
};

}  // namespace varve::engine
