#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <list>
#include <mutex>

#include "engine/base/hash.h"
#include "engine/write_batch.h"

namespace varve::server {

// Commits the requests of a sequence in the order of their positions, however they arrive, so that
// a client can keep several in flight and its last line still wins. Thread-safe.
class Sequencer {
 public:
  // One request's place. If it ends unfinished, so do all that come after it in its sequence.
  class Turn final : public engine::WriteTurn {
   public:
    // Positions count from 0. `poll` is called before the turn is taken, and may call it off.
    Turn(Sequencer& sequencer, Fingerprint sequence, uint64_t position,
         std::function<Status()> poll)
        : sequencer_(sequencer), sequence_(sequence), position_(position), poll_(std::move(poll)) {}
    Turn(const Turn&) = delete;
    ~Turn() override;

    // Fails with kUnavailable if an earlier request failed, or has not come in time.
    Status Await() override;
    void Pass() override;
    // For a request that succeeded, perhaps with nothing to write.
    Status Finish();

   private:
    Sequencer& sequencer_;
    const Fingerprint sequence_;
    const uint64_t position_;
    const std::function<Status()> poll_;
    bool passed_ = false;
    bool finished_ = false;
  };

  // A request holds its memory while it waits, perhaps the very memory that the one before needs.
  explicit Sequencer(std::chrono::milliseconds patience = std::chrono::seconds(4))
      : patience_(patience) {}

 private:
  // Beyond this many the longest idle is forgotten, and its client has to start another.
  static constexpr size_t kMaxSequences = 256;

  struct Progress {
    Fingerprint sequence;
    uint64_t next = 0;
    uint64_t first_failure = UINT64_MAX;
  };

  // Requires the lock.
  Progress& ProgressOf(Fingerprint sequence);

  const std::chrono::milliseconds patience_;
  std::mutex mutex_;
  std::condition_variable moved_;
  std::list<Progress> sequences_;  // The last used comes first.
};

}  // namespace varve::server
