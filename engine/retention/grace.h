#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>

#include "engine/base/time_ranges.h"
#include "engine/model/policy.h"

namespace varve::engine {

// What one run leaves the next of the wall clock. Both are 0 in a new folder.
struct ClockMark {
  Timestamp time = 0;
  Timestamp distrusted_until = 0;
};

// Holds the policies, and knows what they may not touch yet, so that a mistake can be put right:
// anything for an hour after a start or a change of policy, anything for a day after the wall clock
// leaps ahead, and the times that were written in the last hour. Thread-safe.
class Grace {
 public:
  struct Reading {
    Timestamp now;
    Timestamp held_until;  // No earlier than `now`.
    std::shared_ptr<const Retention> retention;
    uint64_t policy_changes;
  };

  Grace(const Clock& clock, ClockMark last_run, Retention retention);

  Reading Read();
  std::shared_ptr<const Retention> retention() const;
  void SetRetention(Retention retention);

  // Writes are numbered from 1 as they are noted.
  void NoteWrite(std::span<const Timestamp> times);
  uint64_t last_write() const;
  // The times that no write after the one numbered `write` is known to have come near.
  TimeRanges UntouchedSince(uint64_t write) const;
  // Forgets the writes of over an hour ago, and returns the earliest time that this sets free.
  std::optional<Timestamp> ForgetOldWrites();

  // Whether the last mark is old, or came before a leap.
  bool WantsMark();
  ClockMark Mark();

 private:
  struct Touch {
    int64_t uptime;
    uint64_t write;
  };

  void WatchClock();

  const Clock& clock_;
  mutable std::mutex mutex_;
  std::shared_ptr<const Retention> retention_;
  uint64_t policy_changes_ = 0;

  Timestamp now_;  // These two as WatchClock last saw them.
  int64_t uptime_;
  int64_t held_until_uptime_;
  Timestamp distrusted_until_;
  int64_t next_mark_uptime_;

  uint64_t last_write_ = 0;
  std::map<int64_t, Touch> touched_cells_;
  std::optional<Touch> touched_everywhere_;  // Takes over when the cells are too many.
};

}  // namespace varve::engine
