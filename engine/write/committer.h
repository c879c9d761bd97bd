#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "engine/aggregate/ledger.h"
#include "engine/base/latency_histogram.h"
#include "engine/log/record.h"
#include "engine/log/recovery.h"
#include "engine/log/segment.h"
#include "engine/retention/grace.h"
#include "engine/store/inventory.h"
#include "engine/store/reserve.h"
#include "engine/write/clash_court.h"

namespace varve::engine {

// One write on its way into the log.
struct PendingWrite {
  void Pack();

  const WriteBatch& batch;
  KeyDecoder& keys;
  const OnRefusal on_refusal;

  std::shared_ptr<Catalog> catalog;
  ResolvedBatch resolved;
  WriteAges ages;
  Bytes packed;  // Empty if there is nothing to store.
  Status status;
};

// What the unsealed data may take.
struct HeadLimits {
  size_t head_bytes;      // A head is closed at this size, plus a share for each series,
  size_t max_head_bytes;  // but at this size at the latest.
  size_t catalog_bytes;
};

// Makes writes durable and then visible, and starts a new head and log segment when one is full.
// Thread-safe, though it works for one caller at a time.
class Committer {
 public:
  // `spellings` has those of the chunks.
  Committer(const NumberedFiles& log_files, LogPosition position, std::shared_ptr<Catalog> catalog,
            Spellings spellings, Inventory& inventory, Reserve& reserve, Grace& grace,
            Ledger& ledger, HeadLimits limits);
  ~Committer();

  // Resolves and packs the batch. Each writer does this for itself, before it queues.
  Status Prepare(PendingWrite& write, Metering metering) const;

  // Commits the writes in order, with one sync if it can, and sets the status of each that has not
  // failed already. Running out of memory ends the process, since a write may be half applied. The
  // log then has it whole.
  void Commit(std::span<PendingWrite* const> writes) noexcept;
  // Resolves a write that will not go through the log, and holds it to the quota and to the
  // spellings of its series.
  Status Vet(PendingWrite& write);
  // Returns the last segment that has writes, all of which are then in closed heads or chunks.
  uint64_t CloseHead();
  // Takes a place in log order for samples that come as a chunk. Requires: all is sealed.
  uint64_t SkipSegment();
  // Succeeds once no write that failed can return at a restart.
  Status MendLog();

  uint64_t samples_written() const { return samples_written_; }
  void Report(Statistics& statistics) const;

 private:
  std::shared_ptr<Catalog> catalog() const;
  Status MakeRoom();
  Status CheckQuota();
  Status CutFailedTail();
  void EndSegment();
  void RenewCatalog();
  Status SettleSpellings(PendingWrite& write);
  Status Stage(PendingWrite& write);
  Status ReadyLog(size_t record_bytes);
  // Syncs what is staged, and applies it.
  void Flush();

  const NumberedFiles& log_files_;
  Inventory& inventory_;
  Reserve& reserve_;
  Grace& grace_;
  Ledger& ledger_;
  const HeadLimits limits_;

  mutable std::mutex
      catalog_mutex_;  // Needed to change `catalog_`, or to read it without `mutex_`.
  std::shared_ptr<Catalog> catalog_;

  std::mutex mutex_;
  LogPosition position_;
  std::optional<SegmentWriter> segment_;  // Made by the first write that needs it.
  std::optional<FailedTail> failed_tail_;
  DefinitionWriter definitions_;
  Spellings spellings_;
  size_t metrics_spelled_ = 0;  // How many of the catalog's are in `spellings_`.
  size_t most_series_ = 0;      // That a head of this catalog has had.
  std::optional<ClashCourt> court_;
  std::vector<PendingWrite*> staged_;

  std::atomic<uint64_t> samples_written_ = 0;
  std::atomic<uint64_t> log_bytes_written_ = 0;

  LatencyHistogram sync_latency_;
};

}  // namespace varve::engine
