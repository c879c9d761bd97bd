#pragma once

#include "engine/check/census.h"
#include "engine/check/check.h"
#include "engine/check/chunk_damage.h"

namespace varve::engine {

// Goes through the files of one folder and reports on each. A repair is one that also acts.
class Examiner {
 public:
  Examiner(const DataFolder& folder, Reporter& reporter) : folder_(folder), reporter_(reporter) {}
  virtual ~Examiner() = default;

  // Adds to `tally`.
  Status Examine(CheckTally& tally);
  // After that: whether there is, or ought to be, a folder of aggregates' steps within.
  Result<bool> HasSteps() const;

 protected:
  // Called in this order. Small files and chunks come only if damaged, and all segments do.
  virtual Status OnSmallFile(const SmallFile&) { return {}; }
  virtual Status OnCensus(const Census&) { return {}; }
  virtual Status OnChunk(const ChunkRecord&, const ChunkDamage&) { return {}; }
  virtual Status OnSegment(uint64_t /*number*/, const SegmentContent&) { return {}; }

  const DataFolder& folder() const { return folder_; }
  Reporter& reporter() const { return reporter_; }

 private:
  Status ExamineSmallFile(const SmallFile& file, const Status& read, CheckTally& tally);
  Status ExamineChunk(const Census& census, const ChunkRecord& record, CheckTally& tally);

  const DataFolder& folder_;
  Reporter& reporter_;
  bool expects_steps_ = false;
};

}  // namespace varve::engine
