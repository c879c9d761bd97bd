#include "engine/cluster/reader.h"

#include <algorithm>
#include <ranges>

#include "engine/aggregate/keeper.h"

namespace varve::engine {
namespace {

constexpr int kMaxAttempts = 5;

// Without looking at which series were written, this may mark too much, which costs only time.
void MarkReading(TimeRange times, Ledger& ledger) {
  const std::shared_ptr<const LedgerView> view = ledger.View();
  for (size_t index = 0; index < view->roster->configured(); ++index) {
    for (const Aggregate::Input& input : (*view)[index].aggregate->inputs) {
      ledger.MarkReading(index, input.reach, times);
    }
  }
}

}  // namespace

Reader::Reader(const Options& options, const NodeOptions& node, Board& board, Peers& peers,
               RemoteChunks& remote, Writer* writer)
    : node_(node),
      clock_(*options.clock),
      board_(board),
      peers_(peers),
      remote_(remote),
      writer_(writer),
      budget_{&threads_, options.memory_bytes / 5},
      aggregates_(options.aggregates) {}

Result<std::shared_ptr<const Snapshot>> Reader::TakeSnapshot() {
  for (int attempt = 0; attempt < kMaxAttempts; ++attempt) {
    VARVE_ASSIGN(std::optional<Gathered> gathered, Gather());
    if (!gathered) continue;
    const auto assembly = Assemble(std::move(gathered->history), std::move(gathered->outboxes));
    for (const Tail& tail : gathered->tails) MarkReading(tail.times, *assembly->ledger);
    return SnapshotOf({JoinTails(assembly->samples, std::move(gathered->tails), peers_, remote_),
                       assembly->steps, assembly->ledger->View(), clock_.Now(), budget_});
  }
  return Error(StatusCode::kUnavailable, "the peers and {} disagree on what has been uploaded",
               node_.store->NameOf(""));
}

Result<Stock> Reader::TakeStock() {
  VARVE_ASSIGN(const Board::ViewPtr view, board_.Refresh());
  return Assemble(view->history, view->outboxes)->samples;
}

void Reader::SetAggregates(std::vector<Aggregate> aggregates) {
  const std::lock_guard lock(mutex_);
  aggregates_ = std::move(aggregates);
  assembly_.reset();
}

Status Reader::HoldChunks(const Board::View& view) {
  const auto now = std::chrono::steady_clock::now();
  if (now < next_hold_) return {};
  next_hold_ = now + node_.sweep_after / 8;
  // So that an idle reader holds nothing.
  Assemble(view.history, view.outboxes);

  // What was unlisted the last time too is in use by a read that takes long.
  std::vector<std::string> unlisted;
  std::ranges::set_difference(remote_.KeysInUse(), view.history->KeysWith(view.outboxes),
                              std::back_inserter(unlisted));
  HeldKeys held{RandomNumber()};
  std::ranges::set_intersection(std::exchange(unlisted_, unlisted), unlisted,
                                std::back_inserter(held.keys));
  if (held.keys.empty()) return {};
  return node_.store->Put(hold_key_, Wrap(held), std::nullopt).status();
}

Result<std::optional<Reader::Gathered>> Reader::Gather() {
  Board::ViewPtr view = board_.Latest();
  std::map<std::string, Tail> tails;
  Outboxes outboxes;
  uint64_t revision = 0;
  VARVE_ASSIGN(const Peers::Pins pins, peers_.PinAll());
  for (const auto& pin : pins) {
    tails[pin->node] = {.times = pin->times, .pin = pin};
    outboxes[pin->node] = pin->outbox;
    revision = std::max(revision, pin->history_revision);
  }
  if (writer_ != nullptr) {
    VARVE_ASSIGN(Writer::Moment moment, writer_->TakeMoment());
    tails[node_.name] = {moment.tail.Hull(), std::move(moment.tail)};
    outboxes[node_.name] = std::move(moment.outbox);
  }

  // The writers that were asked tell of every change that must be seen at once.
  if (!view || tails.empty() || view->WriterNotAmong({std::from_range, std::views::keys(tails)}) ||
      view->maintainer->revision < revision || !view->history->Meets(outboxes)) {
    VARVE_ASSIGN(view, board_.Refresh());
  }
  const auto is_overtaken = [&](const auto& outbox) {
    return view->history->AdoptedOf(outbox.first) > outbox.second->last();
  };
  if (!view->history->Meets(outboxes) || std::ranges::any_of(outboxes, is_overtaken)) {
    return std::nullopt;
  }
  outboxes.insert(view->outboxes.begin(), view->outboxes.end());
  return Gathered{view->history, std::move(outboxes), {std::from_range, std::views::values(tails)}};
}

std::shared_ptr<const Reader::Assembly> Reader::Assemble(std::shared_ptr<const History> history,
                                                         Outboxes outboxes) {
  const auto reach = [](const auto& entry) {
    return std::pair<const std::string&, uint64_t>(entry.first, entry.second->last());
  };
  const std::lock_guard lock(mutex_);
  if (assembly_ && assembly_->history == history &&
      std::ranges::equal(assembly_->outboxes, outboxes, {}, reach, reach)) {
    return assembly_;
  }

  Assembly next{std::move(history), std::move(outboxes)};
  const Manifest& samples = next.history->samples;
  if (samples.aggregates.has_folder) {
    const auto steps = std::make_shared<const Chunks>(OpenAll(next.history->steps, keys::kSteps));
    next.steps = JoinTails({steps}, {}, peers_, remote_);
  }
  Chunks chunks = OpenAll(samples, keys::kSamples);
  next.ledger = std::make_shared<Ledger>(samples.aggregates);
  next.ledger->NoteTiers(chunks);
  AggregateKeeper::Define(aggregates_, clock_.Now(), *next.ledger, next.steps.get());
  for (const auto& [node, parcel] : next.history->PendingIn(next.outboxes)) {
    chunks.push_back(remote_.Open(parcel.KeyFor(node), parcel.chunk));
    MarkReading(parcel.chunk.record.summary.time_range, *next.ledger);
  }
  next.samples.chunks = std::make_shared<const Chunks>(std::move(chunks));
  assembly_ = std::make_shared<const Assembly>(std::move(next));
  return assembly_;
}

Chunks Reader::OpenAll(const Manifest& manifest, std::string_view prefix) {
  Chunks chunks;
  for (const Manifest::Entry& entry : manifest.chunks) {
    chunks.push_back(remote_.Open(keys::OfChunk(prefix, entry.record.number), entry));
  }
  return chunks;
}

}  // namespace varve::engine
