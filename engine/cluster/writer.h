#pragma once

#include <atomic>
#include <chrono>
#include <mutex>

#include "engine/cluster/board.h"
#include "engine/cluster/seat.h"
#include "engine/local_database.h"
#include "engine/node.h"

namespace varve::engine {

// The role that moves what a local database has sealed into the bucket. Thread-safe.
class Writer {
 public:
  // All that a writer has acknowledged at one moment.
  struct Moment {
    std::shared_ptr<const Outbox> outbox;
    Stock tail;
  };

  Writer(const NodeOptions& options, const Clock& clock, uint64_t folder, LocalDatabase& local,
         Board& board);

  Seat& seat() { return seat_; }

  // Takes the seat, unless it has.
  Status Join();
  // Does the uploads that are due, until `canceled`.
  Status Work(const Canceled& canceled);
  // Uploads all that was written so far.
  Status Flush();
  // Gives up the seat, if that leaves nothing behind and does not take long. Comes last.
  Status Leave();

  void NoteMetadata() { metadata_changed_ = true; }
  // Fails until it has joined, and once it is fenced off.
  Result<Moment> TakeMoment();

 private:
  // These require `uploading_`.
  Status UploadSealed(const Canceled& canceled);
  Status Upload(const LiveChunk& chunk);
  Status UploadMetadata();

  const NodeOptions& options_;
  const Clock& clock_;
  const uint64_t folder_;
  LocalDatabase& local_;
  Board& board_;
  Seat seat_;
  std::atomic<bool> metadata_changed_ = true;

  std::mutex uploading_;
  uint64_t epoch_ = 0;  // 0 until it has joined.
  std::chrono::steady_clock::time_point last_seal_ = std::chrono::steady_clock::now();
  std::optional<uint64_t> metadata_checksum_;

  std::mutex mutex_;  // Both locks are needed to change the next two.
  std::shared_ptr<const Outbox> outbox_;
  uint64_t uploaded_segment_ = 0;
};

}  // namespace varve::engine
