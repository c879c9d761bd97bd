#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "engine/base/file_system.h"
#include "engine/base/status.h"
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
  FileSystem* file_system = &LocalFileSystem();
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
  // and sending the batch again is safe. Waits while sealing falls behind.
  virtual Result<WriteOutcome> Write(const WriteBatch& batch, KeyDecoder& keys,
                                     OnRefusal on_refusal) = 0;

  virtual std::shared_ptr<const Snapshot> TakeSnapshot() = 0;

  // Seals everything written so far, merges as far as chunk limits allow, and then returns.
  virtual Status Compact() = 0;

  // Durably replaces what is known about each name. Costs nothing if that changes nothing.
  virtual Status UpdateMetadata(std::span<const MetricMetadata> updates) = 0;
  // Sorted by name.
  virtual std::vector<MetricMetadata> Metadata() const = 0;

  virtual Statistics GetStatistics() = 0;
};

}  // namespace varve::engine
