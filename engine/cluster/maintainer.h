#pragma once

#include <atomic>
#include <mutex>

#include "engine/cluster/history_files.h"
#include "engine/cluster/remote_chunks.h"
#include "engine/cluster/seat.h"
#include "engine/cluster/sweeper.h"
#include "engine/merge/planner.h"
#include "engine/node.h"

namespace varve::engine {

// The role that keeps the history. It runs an ordinary database, which takes in the writers'
// parcels and then merges, downsamples, expires and materializes as any does. What it has done
// counts once it is published; the next maintainer does again what was not. Thread-safe.
class Maintainer {
 public:
  Maintainer(const Options& options, const NodeOptions& node, uint64_t folder, Board& board,
             ObjectCache& blocks, RemoteChunks& remote);

  Seat& seat() { return seat_; }
  // For what changes no data. Null until it has joined, and once it is fenced off.
  std::shared_ptr<Database> database() const { return database_.load(); }

  // Takes the seat, unless it has.
  Status Join();
  // Adopts the parcels of `view`, carries out its deletes, and publishes all that has changed.
  Status Work(const Board::View& view, const Canceled& canceled);
  // Works on the bucket as it is now, runs `upkeep` on the history, and publishes that too.
  Status Finish(Status (Database::*upkeep)());
  // Publishes what `write` stores.
  Result<WriteOutcome> Write(const std::function<Result<WriteOutcome>(Database&)>& write);
  Status Leave();

  void SetRetention(Retention retention);
  void SetAggregates(std::vector<Aggregate> aggregates);

 private:
  // These require `working_`.
  Result<std::shared_ptr<LocalDatabase>> Joined();
  // Returns how many of them it took.
  Result<size_t> Adopt(std::span<const History::Pending> pending, const Board::View& view,
                       LocalDatabase& database, const Canceled& canceled);
  Status CarryOutDeletes(const Board::View& view, LocalDatabase& database);
  Status Publish(LocalDatabase& database);

  const NodeOptions& node_;
  const Clock& clock_;
  const MergeLimits limits_;
  Board& board_;
  RemoteChunks& remote_;
  Seat seat_;
  HistoryFiles files_;

  std::mutex settings_;  // Guards `options_`, and keeps the database's the same.
  Options options_;
  std::atomic<std::shared_ptr<LocalDatabase>> database_;

  std::mutex working_;
  uint64_t epoch_ = 0;
  History history_;  // Its manifests are brought up to date only as it is published.
  std::string published_;
  Sweeper sweeper_;
};

}  // namespace varve::engine
