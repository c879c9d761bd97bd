#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/aggregate.h"
#include "engine/base/file_system.h"
#include "engine/base/status.h"
#include "engine/model/policy.h"
#include "engine/preview.h"
#include "engine/snapshot.h"
#include "engine/statistics.h"
#include "engine/write_batch.h"

namespace varve::engine {

struct Options {
  std::string directory;
  // Bounds the unsealed samples, their labels, the cache and the work of sealing and merging.
  uint64_t memory_bytes = uint64_t{512} << 20;
  // The head is sealed at about this size, plus a share for each of its rows, memory allowing.
  // Small keeps memory and restarts short; large makes fewer files to merge.
  uint64_t head_bytes = uint64_t{32} << 20;
  Retention retention;
  std::vector<Aggregate> aggregates;
  // If false, work is done only within calls: in CatchUp and Compact, and a write that lacks memory
  // seals for itself. The same calls then always make the same changes to files.
  bool background_work = true;
  FileSystem* file_system = &LocalFileSystem();
  const Clock* clock = &SystemClock();
};

// Why a delete was refused: its range holds a part of a bucket. These are the nearest that do not.
struct BucketCut {
  int64_t width_ns;
  TimeRange wider;
  TimeRange narrower;  // Perhaps empty.
};

// A data folder, open for writing and reading. Every method is thread-safe. Snapshots and
// selections must be dropped before the database is.
class Database {
 public:
  // Creates the folder if need be, locks it and recovers what its log holds.
  static Result<std::unique_ptr<Database>> Open(const Options& options);

  // Finishes the log cleanly. No call may be running.
  virtual ~Database() = default;

  // Returns once the stored points are synced to disk and visible to the next snapshot. After a
  // crash they are all there or all absent. A failure is kUnavailable: nothing was acknowledged,
  // and sending the batch again is safe. Waits while sealing falls behind. A failure of
  // WriteBatch::Reserve is returned as it is, and nothing is stored.
  virtual Result<WriteOutcome> Write(const WriteBatch& batch, KeyDecoder& keys,
                                     OnRefusal on_refusal) = 0;

  // Stores buckets that a tier once made. Each point has one field, whose word is the index of its
  // bucket, and the time of that bucket's last sample. A bucket that is stored already changes
  // nothing, and one that overlaps another of its series is refused. After a failure some may be
  // stored, and sending all again is safe.
  virtual Result<WriteOutcome> WriteBuckets(const WriteBatch& batch,
                                            std::span<const Bucket> buckets, KeyDecoder& keys) = 0;

  virtual std::shared_ptr<const Snapshot> TakeSnapshot() = 0;

  // Erases the samples and buckets in `range` of the series that satisfy any of `selectors`,
  // durably and at once. Later writes are not affected. Does nothing if it returns a cut. A failure
  // of the disk is kUnavailable.
  virtual Result<std::optional<BucketCut>> Delete(std::span<const Selector> selectors,
                                                  TimeRange range) = 0;

  // Seals everything written so far, stores the aggregates up to now, downsamples and expires all
  // that the policies let go however lately it was written, frees what was erased, merges as far as
  // limits allow, and then returns.
  virtual Status Compact() = 0;
  // Does now, and waits for, what the background would do soon. For callers that drive the clock.
  virtual Status CatchUp() = 0;

  // If the policies differ from the last, nothing is downsampled or expires for an hour.
  virtual void SetRetention(Retention retention) = 0;
  // Walks the whole index. `poll` is called often, and a failure of it is returned as it is.
  virtual Result<Preview> PreviewRetention(const std::function<Status()>& poll) = 0;

  // An aggregate goes on where an earlier one left off if they have one name, and the same labels
  // or the same expression. The steps of one that is left out stay as ordinary series.
  virtual void SetAggregates(std::vector<Aggregate> aggregates) = 0;
  // In the order that they were given. Finding their holds reads the index.
  virtual Result<std::vector<AggregateStatus>> InspectAggregates(bool with_holds) = 0;

  // Durably replaces what is known about each name. Costs nothing if that changes nothing. Senders
  // that must not overrule each other use different scopes.
  virtual Status UpdateMetadata(std::span<const MetricMetadata> updates,
                                std::string_view scope = {}) = 0;
  // Both are sorted by name.
  virtual std::vector<MetricMetadata> Metadata(std::string_view scope = {}) const = 0;
  virtual std::vector<std::string> MetadataScopes() const = 0;

  virtual Statistics GetStatistics() = 0;
};

}  // namespace varve::engine
