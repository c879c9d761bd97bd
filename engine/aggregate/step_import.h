#pragma once

#include <map>

#include "engine/aggregate/ledger.h"
#include "engine/write_batch.h"

namespace varve::engine {

// The points of a batch with a `step_length_ns`, by the aggregate that yields their series. They
// borrow the batch's keys.
struct SortedSteps {
  struct Share {
    WriteBatch points;
    TimeRanges steps;  // As a set of steps.
  };

  static SortedSteps Of(const WriteBatch& batch, KeyDecoder& keys, const LedgerView& ledger);

  std::map<size_t, Share> by_aggregate;
  // Those that no aggregate here could have made, which are ordinary samples.
  WriteBatch others;
};

}  // namespace varve::engine
