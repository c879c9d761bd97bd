#pragma once

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <stop_token>

#include "engine/statistics.h"
#include "engine/store/stored_snapshot.h"

namespace varve::engine {

// Where the samples are now: in chunks, in closed heads that wait to be sealed, and in the open
// head. Every change is atomic to snapshots. Thread-safe.
class Inventory {
 public:
  Inventory(Chunks chunks, std::vector<ClosedHead> heads, Cache& cache);

  std::shared_ptr<const Snapshot> TakeSnapshot();
  void Report(Statistics& statistics) const;

  // For the one thread that is committing writes.

  void Apply(const std::shared_ptr<const TableView>& table, std::span<const Entries* const> writes);
  const Head& open_head() const { return open_head_; }
  // Requires: the open head is not empty.
  void CloseHead(uint64_t segment, uint64_t log_bytes);
  // Waits until all heads fit in `bytes` or none is closed. Fails if sealing does, or is too slow.
  Status WaitForRoom(size_t bytes);

  // For sealing and merging.

  std::shared_ptr<const Chunks> chunks() const;
  std::optional<ClosedHead> OldestClosedHead() const;
  // False if stopped first.
  bool WaitForClosedHead(const std::stop_token& stop);
  // Replaces the chunks, and drops the closed heads that they now hold.
  void SetChunks(std::shared_ptr<const Chunks> chunks);
  // Stands until the next seal succeeds.
  void SetSealFailure(Status failure);

 private:
  size_t HeadBytes() const;

  Cache& cache_;
  mutable std::mutex mutex_;
  std::condition_variable_any heads_changed_;
  std::shared_ptr<const Chunks> chunks_;
  std::deque<ClosedHead> closed_heads_;
  Head open_head_;
  Status seal_failure_;
  std::shared_ptr<const Snapshot> snapshot_;  // Null once something has changed since.
};

}  // namespace varve::engine
