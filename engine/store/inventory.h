#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <stop_token>

#include "engine/statistics.h"
#include "engine/store/stock.h"

namespace varve::engine {

// Where the samples are now: in chunks, in closed heads that wait to be sealed, and in the open
// head. Every change is atomic to snapshots. Thread-safe.
class Inventory {
 public:
  struct Footprint {
    uint64_t log_bytes;
    uint64_t largest_chunk_bytes;
  };

  Inventory(Chunks chunks, std::vector<ClosedHead> heads, Cache& cache);

  // Has WaitForRoom call `seal`, for want of a thread that seals. Call it before any write.
  void SealOnDemand(std::function<Status()> seal) { seal_on_demand_ = std::move(seal); }

  std::shared_ptr<const Snapshot> TakeSnapshot();
  Stock TakeStock();
  // Of the chunks, the log and the aggregates.
  uint64_t disk_bytes() const;
  Footprint footprint() const;
  void SetAggregateBytes(uint64_t bytes) { aggregate_bytes_ = bytes; }
  // Counts deletes and expiries, after which a series may be gone.
  uint64_t erasures() const { return erasures_; }
  void NoteErasure() { ++erasures_; }
  void Report(Statistics& statistics) const;

  // For the one thread that is committing writes.

  void Apply(const std::shared_ptr<const TableView>& table, std::span<const Entries* const> writes,
             uint64_t log_bytes);
  const Head& open_head() const { return open_head_; }
  // Requires: the open head is not empty.
  void CloseHead(uint64_t segment);
  // Waits until all heads fit in `bytes` or none is closed. Fails if sealing does, or is too slow.
  Status WaitForRoom(size_t bytes);

  // For background work.

  std::shared_ptr<const Chunks> chunks() const;
  std::optional<ClosedHead> OldestClosedHead() const;
  // False if stopped first.
  bool WaitForClosedHead(const std::stop_token& stop);
  // Replaces the chunks, and drops the closed heads that they now hold.
  void SetChunks(Chunks chunks, uint64_t sealed_through);
  // Stands until the next seal succeeds.
  void SetSealFailure(Status failure);

 private:
  Stock CurrentStock();
  size_t HeadBytes() const;
  uint64_t LogBytes() const;

  Cache& cache_;
  std::function<Status()> seal_on_demand_;
  mutable std::mutex mutex_;
  std::condition_variable_any heads_changed_;
  std::shared_ptr<const Chunks> chunks_;
  uint64_t chunk_bytes_ = 0;
  uint64_t largest_chunk_bytes_ = 0;
  std::atomic<uint64_t> aggregate_bytes_ = 0;
  std::atomic<uint64_t> erasures_ = 0;
  std::deque<ClosedHead> closed_heads_;
  Head open_head_;
  struct SealedHead {
    std::weak_ptr<const Arena> samples;
    size_t memory_bytes;
  };
  std::vector<SealedHead> sealed_heads_;  // All that readers still hold, and perhaps a few more.
  Status seal_failure_;
  std::shared_ptr<const Snapshot> snapshot_;  // Null once something has changed since.
};

void CountChunk(const ChunkRecord& chunk, Statistics& statistics);

}  // namespace varve::engine
