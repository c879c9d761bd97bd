#pragma once

#include <atomic>
#include <chrono>
#include <mutex>
#include <string>

#include "engine/cluster/layout.h"
#include "engine/object_store.h"

namespace varve::engine {

// Fails with kInvalid, and names the store, if it ignores the conditions that seats rely on.
Status CheckConditionalWrites(ObjectStore& store);

// How long a challenger waits, in the holder's looks at the bucket.
inline constexpr int kChallengePolls = 4;

// The right to write one object. Every write is conditional on the one before, so of two processes
// that think they have the right, one is fenced off at its next. Thread-safe.
class Seat {
 public:
  // `title` is for messages, as in "the maintainer".
  Seat(ObjectStore& store, std::string key, std::string title, uint64_t folder)
      : store_(store), key_(std::move(key)), title_(std::move(title)), folder_(folder) {}

  // Returns the seat as it was, but with the new epoch. A holder with another folder is challenged
  // first, and if it answers within `patience` this process is fenced off.
  Result<SeatRecord> Take(std::chrono::milliseconds patience);

  // The rest do nothing, or fail, unless it is held.
  Status Publish(std::string content);
  // To be called whenever the bucket has been read.
  Status Defend(const SeatRecord& seen);
  Status Leave();

  // A failure once another process has been found in the seat. That is final.
  Status fence() const;

 private:
  // These require `writing_`. The first two set `version_`.
  Status Fetch(SeatRecord& record);
  Status Swap(SeatRecord& record);
  Status Write(const std::function<void(SeatRecord&)>& edit);
  Status FenceOff();

  ObjectStore& store_;
  const std::string key_;
  const std::string title_;
  const uint64_t folder_;
  const uint64_t run_ = RandomNumber();
  std::atomic<bool> fenced_ = false;

  std::mutex writing_;
  std::optional<SeatRecord> held_;  // What the store had at `version_`.
  std::string version_;
};

}  // namespace varve::engine
