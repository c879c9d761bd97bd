#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>

#include "engine/base/time_ranges.h"
#include "engine/retention/write_ages.h"

namespace varve::engine {

// What one run leaves the next of the wall clock. Both are 0 in a new folder.
struct ClockMark {
  Timestamp time = 0;
  Timestamp distrusted_until = 0;
};

// Holds the policies, and knows what they may not touch yet, so that a mistake can be put right:
// anything for an hour after a start or a change of policy, anything for a day after the wall clock
// leaps ahead, and the times at which any series of a policy was written in the last hour.
// Thread-safe.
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

  WriteAges AgesOf(const TableView& table, const Entries& entries) const {
    return WriteAges::Of(retention()->policies, clock_.Now(), table, entries);
  }
  // Numbers writes from 1. Warns, once a minute, of samples that will expire as soon as they may.
  void NoteWrite(const WriteAges& ages);
  uint64_t last_write() const;
  uint64_t overdue_samples() const;
  // The times that no write after the one numbered `write` came near, for the series of a policy.
  TimeRanges UntouchedSince(uint64_t write, size_t policy) const;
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

  struct Touches {
    std::map<int64_t, Touch> cells;
    std::optional<Touch> everywhere;  // Takes over when the cells are too many.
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
  std::map<size_t, Touches> touches_;  // By policy.
  uint64_t overdue_samples_ = 0;
  int64_t next_warning_uptime_ = INT64_MIN;
};

}  // namespace varve::engine
