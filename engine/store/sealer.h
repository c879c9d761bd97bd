#pragma once

#include <cstdint>
#include <mutex>
#include <span>

#include "engine/store/job_board.h"
#include "engine/store/publisher.h"
#include "engine/write/committer.h"

namespace varve::engine {

// Turns closed heads into chunks, oldest first. It has its own threads, so that a long merge never
// holds up the seal that writers wait for. Thread-safe.
class Sealer {
 public:
  Sealer(Inventory& inventory, Publisher& publisher, Committer& committer, JobBoard& board)
      : inventory_(inventory), publisher_(publisher), committer_(committer), board_(board) {}

  // Seals one head, unless none up to `last_segment` is left, and returns whether it did.
  Result<bool> SealOnce(uint64_t last_segment, const Canceled& canceled);
  // Seals the closed heads up to `last_segment`.
  Status SealClosed(uint64_t last_segment = UINT64_MAX);
  // Seals all that was written so far, and returns its last segment.
  Result<uint64_t> SealAll();
  // Leaves in chunks all that was written so far of some series in `range`.
  Status SealIfAny(std::span<const Selector> selectors, TimeRange range);

 private:
  Inventory& inventory_;
  Publisher& publisher_;
  Committer& committer_;
  JobBoard& board_;
  std::mutex turn_;
  ThreadPool threads_;
};

}  // namespace varve::engine
