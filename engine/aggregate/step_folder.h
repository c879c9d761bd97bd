#pragma once

#include <atomic>
#include <memory>
#include <span>

#include "engine/aggregate/record.h"
#include "engine/base/cache.h"
#include "engine/local_database.h"

namespace varve::engine {

// The hidden tags of each stored series: its aggregate's id, and how long its steps hold.
inline constexpr std::string_view kOwnerTag =
    "\xFF"
    "aggregate";
inline constexpr std::string_view kEveryTag =
    "\xFF"
    "every";

Selector OwnedBy(uint64_t id);
// The number in one of those tags, or 0.
int64_t HiddenNumber(Tags tags, std::string_view name);

// Holds the steps of all aggregates, in a data folder of their own inside the database's. So no
// policy reaches them, and filling in years of them leaves the chunks of the samples as they are.
// One thread at a time may change it, beside any number that read.
class StepFolder {
 public:
  static constexpr std::string_view kName = "aggregates";

  static std::string PathIn(std::string directory) { return directory.append("/").append(kName); }

  // Both are the outer database's. Once open, the folder takes its memory from that cache.
  StepFolder(const Options& options, Cache& cache);

  // Unless it `must_exist`, this makes the folder.
  Status Open(bool must_exist);
  // Null until it is open.
  LocalDatabase* database() const { return open_; }
  std::shared_ptr<const Snapshot> TakeSnapshot() const;
  uint64_t disk_bytes() const;

  // Makes `outcome`, which is of `steps`, all that the record has in `range`. Writes only what
  // differs. Requires: it is open, unless the outcome is empty.
  Status Replace(const AggregateRecord& record, TimeRange range, StepGrid steps,
                 const Formula::Outcome& outcome);
  // Adds points, which `keys` names by their visible labels, as steps of the record. Requires: it
  // is open.
  Status Add(const AggregateRecord& record, int64_t every_ns, WriteBatch& points, KeyDecoder& keys);
  Status Erase(std::span<const Selector> selectors, TimeRange range);

 private:
  Status Write(const WriteBatch& batch, KeyDecoder& keys);
  Status EndDoubt();

  Options options_;
  Cache& outer_cache_;
  std::unique_ptr<LocalDatabase> database_;
  std::atomic<LocalDatabase*> open_ = nullptr;
  bool in_doubt_ = false;  // A change failed, and may yet turn up after a crash.
};

}  // namespace varve::engine
