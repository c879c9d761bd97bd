#include "engine/cluster/deleter.h"

#include <thread>

namespace varve::engine {
namespace {

// How long an order stands, in the maintainer's looks at the bucket.
constexpr int kOrderPolls = 60;

Result<std::optional<BucketCut>> Await(const std::string& key, const DeleteOrder& order,
                                       const NodeOptions& node, const Clock& clock, Board& board) {
  for (auto pause = node.poll_every / 100; clock.Now() <= order.deadline;
       pause = std::min(2 * pause, node.poll_every / 4)) {
    std::this_thread::sleep_for(pause);
    const Result<Board::ViewPtr> view = board.Refresh();
    if (!view.ok()) continue;
    const auto& outcomes = (*view)->history->deletes;
    if (const auto outcome = outcomes.find(key); outcome != outcomes.end()) return outcome->second;
  }
  return Status(StatusCode::kUnavailable,
                "the maintainer has not confirmed the delete: see that it runs, and send it again");
}

}  // namespace

Result<std::set<std::string>> FlushWriters(Writer* writer, const NodeOptions& node, Peers& peers) {
  VARVE_ASSIGN(std::set<std::string> nodes, peers.FlushAll());
  if (writer == nullptr) return nodes;
  VARVE_TRY(writer->Flush());
  nodes.insert(node.name);
  return nodes;
}

Result<std::optional<BucketCut>> DeleteEverywhere(const Tombstone& tombstone,
                                                  const NodeOptions& node, const Clock& clock,
                                                  Board& board, Peers& peers, Writer* writer,
                                                  const std::function<void()>& on_order) {
  VARVE_ASSIGN(const std::set<std::string> flushed, FlushWriters(writer, node, peers));
  VARVE_ASSIGN(const Board::ViewPtr view, board.Refresh());
  if (const std::optional<std::string> name = view->WriterNotAmong(flushed)) {
    return Error(
        StatusCode::kUnavailable,
        "nothing was deleted: the writer {:?} may have samples to upload, and is not among "
        "this node's peers",
        *name);
  }
  if (view->maintainer->state == SeatRecord::kVacant) {
    return Status(StatusCode::kUnavailable, "nothing was deleted: no maintainer is running");
  }

  const std::string key = fmt::format("{}{:016x}", keys::kDeletes, RandomNumber());
  const std::chrono::nanoseconds patience = kOrderPolls * node.poll_every;
  const DeleteOrder order{clock.Now() + patience.count(), tombstone};
  VARVE_TRY(node.store->Put(key, Wrap(order), std::nullopt).status());
  on_order();
  VARVE_ASSIGN(const std::optional<BucketCut> cut, Await(key, order, node, clock, board));
  VARVE_TRY(peers.RefreshAll());
  return cut;
}

}  // namespace varve::engine
