#include "engine/cluster/maintainer.h"
#include "engine/base/logging.h"

namespace varve::engine {
namespace {

constexpr size_t kMaxParcelsAtOnce = 64;

}  // namespace

Maintainer::Maintainer(const Options& options, const NodeOptions& node, uint64_t folder,
                       Board& board, ObjectCache& blocks, RemoteChunks& remote)
    : node_(node),
      clock_(*options.clock),
      limits_(MergeLimits::For(options.memory_bytes)),
      board_(board),
      remote_(remote),
      seat_(*node.store, std::string(keys::kHistory), "the maintainer", folder),
      files_(*options.file_system, options.directory + "/history", *node.store, blocks),
      options_(options),
      sweeper_(*node.store, node.sweep_after) {
  options_.directory = files_.directory();
  options_.file_system = &files_;
  options_.retention.max_disk_bytes = UINT64_MAX;
}

Status Maintainer::Join() {
  const std::lock_guard working(working_);
  return Joined().status();
}

Status Maintainer::Work(const Board::View& view, const Canceled& canceled) {
  const std::lock_guard working(working_);
  VARVE_ASSIGN(const auto database, Joined());
  const std::vector<History::Pending> all = history_.PendingIn(view.outboxes);
  // A parcel that cannot be adopted holds up later ones and deletes, but no other work.
  Status adopted;
  for (std::span pending = all; !pending.empty();) {
    const Result<size_t> taken = Adopt(pending, view, *database, canceled);
    if (adopted = taken.status(); !adopted.ok()) break;
    pending = pending.subspan(*taken);
    if (!pending.empty()) VARVE_TRY(Publish(*database));
  }
  Status deleted = adopted.ok() ? CarryOutDeletes(view, *database) : adopted;
  VARVE_TRY(Publish(*database));
  VARVE_TRY(sweeper_.Sweep(history_, epoch_, view));
  return deleted;
}

Status Maintainer::Finish(Status (Database::*upkeep)()) {
  VARVE_ASSIGN(const Board::ViewPtr view, board_.Refresh());
  VARVE_TRY(Work(*view, NeverCanceled));
  if (const std::shared_ptr<Database> open = database()) VARVE_TRY(std::invoke(upkeep, open));
  const std::lock_guard working(working_);
  VARVE_ASSIGN(const auto database, Joined());
  return Publish(*database);
}

Result<WriteOutcome> Maintainer::Write(
    const std::function<Result<WriteOutcome>(Database&)>& write) {
  const std::lock_guard working(working_);
  VARVE_ASSIGN(const auto database, Joined());
  VARVE_ASSIGN(WriteOutcome outcome, write(*database));
  VARVE_TRY(Publish(*database));
  return outcome;
}

Status Maintainer::Leave() {
  database_.store(nullptr);
  return seat_.Leave();
}

void Maintainer::SetRetention(Retention retention) {
  const std::lock_guard settings(settings_);
  options_.retention.policies = std::move(retention.policies);
  if (const auto open = database()) open->SetRetention(options_.retention);
}

void Maintainer::SetAggregates(std::vector<Aggregate> aggregates) {
  const std::lock_guard settings(settings_);
  options_.aggregates = std::move(aggregates);
  if (const auto open = database()) open->SetAggregates(options_.aggregates);
}

Result<std::shared_ptr<LocalDatabase>> Maintainer::Joined() {
  if (Status fence = seat_.fence(); !fence.ok()) {
    database_.store(nullptr);
    return fence;
  }
  if (auto open = database_.load()) return open;
  VARVE_ASSIGN(const SeatRecord before, seat_.Take(kChallengePolls * node_.poll_every));
  VARVE_ASSIGN(history_, Decode<History>(before.content, node_.store->NameOf(keys::kHistory)));
  epoch_ = before.epoch;
  published_ = before.content;
  VARVE_TRY(files_.CheckOut(history_, epoch_));
  const std::lock_guard settings(settings_);
  VARVE_ASSIGN(database_, LocalDatabase::Open(options_, Upkeep::kAll));
  return database_.load();
}

Result<size_t> Maintainer::Adopt(std::span<const History::Pending> pending, const Board::View& view,
                                 LocalDatabase& database, const Canceled& canceled) {
  Chunks chunks;
  MergeLimits load{};
  size_t taken = 0;
  for (; taken < pending.size(); ++taken) {
    const auto& [node, parcel] = pending[taken];
    const std::string key = parcel.KeyFor(node);
    if (view.abandoned.contains(keys::Of(keys::kAbandoned, key))) {
      Log(Severity::kWarning, "going on without {}, as asked", node_.store->NameOf(key));
      continue;
    }
    const ChunkRecord& record = parcel.chunk.record;
    load.file_bytes += record.file_bytes;
    load.series_bytes += record.summary.heaviest_series_bytes;
    load.index_bytes += IndexBytesOf(record.summary);
    if (chunks.size() == kMaxParcelsAtOnce || (!chunks.empty() && !limits_.Allow(load))) break;
    chunks.push_back(remote_.Open(key, parcel.chunk));
  }
  VARVE_TRY(remote_.Prefetch(chunks, {}));
  Cache cache(limits_.index_bytes / 4);
  VARVE_ASSIGN(Sources sources, OpenAll(chunks, cache));
  if (!sources.empty()) VARVE_TRY(database.Adopt(std::move(sources), canceled));
  for (const auto& [node, parcel] : pending.first(taken)) {
    history_.adopted[node] = parcel.sequence;
  }
  return taken;
}

// Outboxes are listed after orders, so a view has each parcel that was published before one of
// those.
Status Maintainer::CarryOutDeletes(const Board::View& view, LocalDatabase& database) {
  // An outcome stays until its order is void, so that no order is carried out twice.
  for (const auto& [key, order] : view.deletes) {
    if (clock_.Now() > order->deadline) {
      VARVE_TRY(node_.store->Remove(key));
      history_.deletes.erase(key);
    } else if (!history_.deletes.contains(key)) {
      const auto& [selectors, exceptions, range] = order->tombstone;
      VARVE_ASSIGN(history_.deletes[key], database.Delete(selectors, range));
    }
  }
  return {};
}

Status Maintainer::Publish(LocalDatabase& database) {
  VARVE_ASSIGN(const LocalDatabase::Editions editions, database.TakeEditions());
  history_.samples = editions.samples.manifest;
  if (editions.steps) history_.steps = editions.steps->manifest;
  std::string content = Encode(history_);
  if (content == published_) return {};
  VARVE_TRY(files_.Upload(editions));
  published_.clear();  // A failure may leave either.
  VARVE_TRY(seat_.Publish(content));
  published_ = std::move(content);
  return {};
}

}  // namespace varve::engine
