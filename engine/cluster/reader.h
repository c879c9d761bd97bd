#pragma once

#include <chrono>
#include <mutex>

#include "engine/aggregate/shelf.h"
#include "engine/cluster/board.h"
#include "engine/cluster/joint_snapshot.h"
#include "engine/cluster/writer.h"

namespace varve::engine {

// The role that answers queries: from the history, the parcels that it has not adopted, and the
// writers' tails, in that order. It keeps nothing that it could not fetch again. Thread-safe.
class Reader {
 public:
  // `writer` is this node's own, if it has one.
  Reader(const Options& options, const NodeOptions& node, Board& board, Peers& peers,
         RemoteChunks& remote, Writer* writer);

  Result<std::shared_ptr<const Snapshot>> TakeSnapshot();
  // Of what is in the bucket.
  Result<Stock> TakeStock();
  void SetAggregates(std::vector<Aggregate> aggregates);
  // Keeps the maintainer from removing what long reads still need.
  Status HoldChunks(const Board::View& view);

 private:
  // The chunks of one history and of some outboxes.
  struct Assembly {
    std::shared_ptr<const History> history;
    Outboxes outboxes;
    Stock samples;
    std::shared_ptr<const Snapshot> steps;
    std::shared_ptr<Ledger> ledger;
  };
  struct Gathered {
    std::shared_ptr<const History> history;
    Outboxes outboxes;
    std::vector<Tail> tails;
  };

  // Nothing if the bucket changed under it.
  Result<std::optional<Gathered>> Gather();
  std::shared_ptr<const Assembly> Assemble(std::shared_ptr<const History> history,
                                           Outboxes outboxes);
  Chunks OpenAll(const Manifest& manifest, std::string_view prefix);

  const NodeOptions& node_;
  const Clock& clock_;
  Board& board_;
  Peers& peers_;
  RemoteChunks& remote_;
  Writer* const writer_;
  ThreadPool threads_;
  const Budget budget_;

  std::mutex mutex_;
  std::vector<Aggregate> aggregates_;
  std::shared_ptr<const Assembly> assembly_;

  // For HoldChunks alone.
  const std::string hold_key_ = fmt::format("{}{:016x}", keys::kHolds, RandomNumber());
  std::chrono::steady_clock::time_point next_hold_;
  std::vector<std::string> unlisted_;
};

}  // namespace varve::engine
