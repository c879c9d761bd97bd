#pragma once

// How aggregates and the aging of their inputs bear on each other.

#include <span>
#include <vector>

#include "engine/aggregate/ledger.h"
#include "engine/erase/tombstone.h"
#include "engine/retention/stage.h"

namespace varve::engine {

// Series that must stay as they are at some times, because pending steps read them.
struct Hold {
  bool operator==(const Hold& other) const {
    return selector == other.selector && times == other.times;
  }

  size_t aggregate;
  size_t input;
  Selector selector;
  TimeRange times;
};

// The last step that a stage waits for. Expiry waits for every step, however far ahead. Buckets
// still answer for what they hold, so a long window need not keep its input from shrinking.
Timestamp NeededThrough(const Stage& stage, Timestamp now);

// What a stage must spare in `zone`, in whole quanta.
std::vector<Hold> HoldsOn(const LedgerView& ledger, const Stage& stage, TimeRange zone,
                          Timestamp now);

enum class Loss : uint8_t { kAll, kBuckets };

// The steps that read what `chunks` hold of `scope`: all of it, or only its buckets.
Result<StepSets> StepsReading(const LedgerView& ledger, const Chunks& chunks,
                              const Tombstone& scope, Loss loss, Cache& cache);

// Names the series that both do.
Selector Both(Selector first, const Selector& second);

}  // namespace varve::engine
