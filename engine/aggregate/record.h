#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "compression/wire.h"
#include "engine/aggregate.h"
#include "engine/base/time_ranges.h"
#include "engine/erase/tombstone.h"

namespace varve::engine {

// What is known of one aggregate's steps. A set of steps is the set of times that holds them: each
// comes with the times since the step before, so that neighbours make one range.
struct AggregateRecord {
  int64_t every_ns() const { return aggregate->every_ns; }
  // The steps in `range`, as such a set and from the first to the last.
  TimeRange SetOf(TimeRange range) const;
  TimeRange StepsIn(TimeRange range) const { return StepGrid::In(range, every_ns()).range(); }
  // Those that `keep` has not removed.
  TimeRange Kept() const { return {removed_through + 1, kMaxTimestamp}; }
  // The times at which its stored samples count.
  TimeRanges Readable() const;
  // Those that are yet to be stored, future ones included.
  TimeRanges Pending() const;
  // Makes all pending that are not final.
  void ForgetSteps();

  uint64_t id = 0;                             // Its stored series carry this.
  std::shared_ptr<const Aggregate> aggregate;  // The manifest has only what says what it computed.
  std::vector<uint64_t> source_ids;            // Of the aggregates that it reads.
  bool retired = false;                        // No longer configured, so nothing marks its steps.
  int64_t longest_every_ns = 0;
  Timestamp removed_through = kMinTimestamp;

  // No step is in two of these.
  TimeRanges stored;  // They equal the formula's outcome now.
  TimeRanges final;   // Their inputs have aged since, so they stay as they are.
  TimeRanges idle;    // They find no input, so evaluating them when read costs less than storing.

  std::map<std::string, TimeRanges> notes;
};

// The manifest's part of the ledger.
struct AggregateRecords {
  void Put(Bytes& out) const;
  static AggregateRecords Read(WireReader& reader);

  uint64_t next_id = 1;
  bool has_folder = false;  // Whether the folder of steps was made.
  std::vector<AggregateRecord> records;
  // Deletes that are in effect, and that the folder of steps has yet to carry out. So one commit
  // takes samples and steps together.
  std::vector<Tombstone> deletes;
};

// For a data folder whose samples and steps may not be of one moment: all steps that are not final
// will be computed again.
void ForgetStoredSteps(AggregateRecords& records);

}  // namespace varve::engine
