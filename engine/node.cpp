#include "engine/node.h"

#include <ranges>
#include <set>

#include "engine/base/logging.h"
#include "engine/cluster/deleter.h"
#include "engine/cluster/founding.h"
#include "engine/cluster/maintainer.h"
#include "engine/cluster/reader.h"
#include "engine/cluster/routine.h"
#include "engine/cluster/tail_server.h"
#include "engine/retention/previewer.h"
#include "engine/store/inventory.h"

namespace varve::engine {
namespace {

// The memory is divided by these, among the roles that a node has. Every node reads.
constexpr uint64_t kWriteShare = 3;
constexpr uint64_t kMaintainShare = 2;
constexpr uint64_t kReadShare = 1;

Options ShareOf(Options options, const Roles& roles, uint64_t share) {
  options.memory_bytes =
      options.memory_bytes * share /
      (kReadShare + (roles.write ? kWriteShare : 0) + (roles.maintain ? kMaintainShare : 0));
  return options;
}

class BucketNode final : public Node {
 public:
  BucketNode(const Options& options, const NodeOptions& node)
      : node_(node),
        clock_(*options.clock),
        reading_(ShareOf(options, node.roles, kReadShare)),
        board_(*node_.store),
        blocks_(*node_.store, *options.file_system, options.directory + "/cache", node.cache_bytes),
        cache_(reading_.memory_bytes / 2),
        remote_(*node_.store, blocks_, cache_),
        peers_(node.peers, node.roles.write ? node.name : ""),
        retention_(std::make_shared<const Retention>(options.retention)),
        aggregate_count_(options.aggregates.size()) {}
  ~BucketNode() override;

  Status Start(const Options& options);

  Result<WriteOutcome> Write(const WriteBatch& batch, KeyDecoder& keys,
                             OnRefusal on_refusal) override {
    if (batch.step_length_ns != 0) {
      return WriteHistory(
          [&](Database& history) { return history.Write(batch, keys, on_refusal); });
    }
    VARVE_TRY(CheckWrites());
    return local_->Write(batch, keys, on_refusal);
  }
  Result<WriteOutcome> WriteBuckets(const WriteBatch& batch, std::span<const Bucket> buckets,
                                    KeyDecoder& keys) override {
    if (batch.points.empty()) return WriteOutcome();
    return WriteHistory(
        [&](Database& history) { return history.WriteBuckets(batch, buckets, keys); });
  }
  std::shared_ptr<const Snapshot> TakeSnapshot() override {
    const auto snapshot = node_.roles.query ? reader_->TakeSnapshot() : Lacks("query");
    return snapshot.ok() ? *snapshot : FailedSnapshot(snapshot.status());
  }
  Result<std::optional<BucketCut>> Delete(std::span<const Selector> selectors,
                                          TimeRange range) override {
    return DeleteEverywhere({{std::from_range, selectors}, {}, range}, node_, clock_, board_,
                            peers_, writer_.get(), [this] { watching_->Wake(); });
  }
  Status Compact() override {
    VARVE_TRY(FlushWriters(writer_.get(), node_, peers_).status());
    return FinishHistory(&Database::Compact);
  }
  Status CatchUp() override {
    VARVE_TRY(local_->CatchUp());
    if (writer_) VARVE_TRY(writer_->Work(NeverCanceled));
    return FinishHistory(&Database::CatchUp);
  }

  void SetRetention(Retention retention) override {
    retention_ = std::make_shared<const Retention>(retention);
    local_->SetRetention({.max_disk_bytes = retention.max_disk_bytes});
    if (maintainer_) maintainer_->SetRetention(std::move(retention));
  }
  Result<Preview> PreviewRetention(const std::function<Status()>& poll) override {
    if (const auto history = MaintainedHistory()) return history->PreviewRetention(poll);
    VARVE_ASSIGN(const Stock stock, reader_->TakeStock());
    const Timestamp now = clock_.Now();
    return PreviewOf(stock, {now, now, retention_, 0}, cache_, reading_.memory_bytes / 8, poll);
  }
  void SetAggregates(std::vector<Aggregate> aggregates) override {
    aggregate_count_ = aggregates.size();
    if (maintainer_) maintainer_->SetAggregates(aggregates);
    reader_->SetAggregates(std::move(aggregates));
  }
  Result<std::vector<AggregateStatus>> InspectAggregates(bool with_holds) override {
    if (const auto history = MaintainedHistory()) return history->InspectAggregates(with_holds);
    return std::vector<AggregateStatus>(aggregate_count_);
  }

  Status UpdateMetadata(std::span<const MetricMetadata> updates, std::string_view scope) override {
    VARVE_TRY(CheckWrites());
    VARVE_TRY(local_->UpdateMetadata(updates, scope));
    writer_->NoteMetadata();
    return {};
  }
  std::vector<MetricMetadata> Metadata(std::string_view scope) const override;
  std::vector<std::string> MetadataScopes() const override;

  Statistics GetStatistics() override;
  NodeStatistics GetNodeStatistics() override;

  Result<std::string> Answer(std::string_view bytes) override {
    if (!tails_) return Lacks("write");
    const Result<Question> question = Unwrap<Question>(bytes, "the question");
    if (!question.ok())
      return Status(StatusCode::kInvalid, std::string(question.status().message()));
    VARVE_ASSIGN(const Reply reply, tails_->Answer(*question));
    return Wrap(reply);
  }

 private:
  // A sender then tries again, and a load balancer elsewhere.
  Status Lacks(std::string_view role) const {
    return Error(StatusCode::kUnavailable, "the node {:?} lacks the role {:?}", node_.name, role);
  }
  Status CheckWrites() const { return writer_ ? writer_->seat().fence() : Lacks("write"); }
  std::shared_ptr<Database> MaintainedHistory() const {
    return maintainer_ ? maintainer_->database() : nullptr;
  }
  Board::ViewPtr KnownView() const {
    Board::ViewPtr view = board_.Latest();
    return view ? view : std::make_shared<const Board::View>();
  }

  Result<WriteOutcome> WriteHistory(const std::function<Result<WriteOutcome>(Database&)>& write);
  Status FinishHistory(Status (Database::*upkeep)()) {
    if (!maintainer_) return board_.Refresh().status();
    VARVE_TRY(maintainer_->Finish(upkeep));
    return Announce();
  }
  // Makes the next query of any node see the history as it is now.
  Status Announce() {
    VARVE_TRY(board_.Refresh().status());
    return peers_.RefreshAll();
  }
  Status Join();
  Status Watch();

  // Each uses only those above it.
  const NodeOptions node_;
  const Clock& clock_;
  const Options reading_;
  std::unique_ptr<LocalDatabase> local_;
  Board board_;
  ObjectCache blocks_;
  Cache cache_;
  RemoteChunks remote_;
  Peers peers_;
  std::atomic<std::shared_ptr<const Retention>> retention_;
  std::atomic<size_t> aggregate_count_;
  std::unique_ptr<Writer> writer_;
  std::unique_ptr<TailServer> tails_;
  std::unique_ptr<Reader> reader_;
  std::unique_ptr<Maintainer> maintainer_;
  std::unique_ptr<Routine> uploading_;
  std::unique_ptr<Routine> maintaining_;
  std::unique_ptr<Routine> watching_;
  std::unique_ptr<Routine> releasing_;
};

BucketNode::~BucketNode() {
  const bool is_cut_off = watching_ && watching_->is_failing();
  const std::array routines = {&releasing_, &watching_, &maintaining_, &uploading_};
  for (auto* routine : routines) {
    if (*routine) (*routine)->Stop();
  }
  for (auto* routine : routines) routine->reset();
  if (is_cut_off) return;
  for (const Status& left :
       {writer_ ? writer_->Leave() : Status(), maintainer_ ? maintainer_->Leave() : Status()}) {
    if (!left.ok()) Log(Severity::kWarning, "cannot leave the bucket in order: {}", left.message());
  }
}

Status BucketNode::Start(const Options& options) {
  VARVE_ASSIGN(const uint64_t folder, MoveIn(options, node_));
  Options writing = ShareOf(options, node_.roles, kWriteShare);
  writing.retention.policies.clear();
  writing.aggregates.clear();
  VARVE_ASSIGN(local_, LocalDatabase::Open(writing, Upkeep::kSealingOnly));
  if (!node_.roles.write && !local_->TakeStock().Hull().empty()) {
    return Error(StatusCode::kInvalid,
                 "{} holds samples that are not uploaded: give it the role \"write\"",
                 options.directory);
  }
  VARVE_TRY(blocks_.Start());
  if (node_.roles.write) {
    writer_ = std::make_unique<Writer>(node_, clock_, folder, *local_, board_);
    tails_ = std::make_unique<TailServer>(node_.name, *writer_, board_, cache_,
                                          writing.memory_bytes / 8);
  }
  reader_ = std::make_unique<Reader>(reading_, node_, board_, peers_, remote_, writer_.get());
  if (node_.roles.maintain) {
    maintainer_ = std::make_unique<Maintainer>(ShareOf(options, node_.roles, kMaintainShare), node_,
                                               folder, board_, blocks_, remote_);
  }
  VARVE_TRY(Join());

  const auto start = [this](std::string title, Routine::Job job) {
    return std::make_unique<Routine>(std::move(title), node_.poll_every, std::move(job));
  };
  if (writer_)
    uploading_ =
        start("uploading", [this](const auto& canceled) { return writer_->Work(canceled); });
  if (maintainer_) {
    maintaining_ = start("maintaining the bucket", [this](const auto& canceled) {
      return maintainer_->Work(*KnownView(), canceled);
    });
  }
  watching_ = start("reading the bucket", [this](const auto&) { return Watch(); });
  releasing_ = start("releasing tails", [this](const auto&) {
    peers_.ReleaseIdle();
    if (tails_) tails_->DropIdlePins();
    return Status();
  });
  return {};
}

// While the store is down the routines go on trying, and writes are taken meanwhile.
Status BucketNode::Join() {
  Status joined = board_.Refresh().status();
  if (joined.ok() && writer_) joined = writer_->Join();
  if (joined.ok() && maintainer_) joined = maintainer_->Join();
  if (writer_) VARVE_TRY(writer_->seat().fence());
  if (maintainer_) VARVE_TRY(maintainer_->seat().fence());
  if (joined.code() != StatusCode::kUnavailable) return joined;
  Log(Severity::kWarning, "starting without the bucket: {}", joined.message());
  return {};
}

Status BucketNode::Watch() {
  VARVE_ASSIGN(const Board::ViewPtr view, board_.Refresh());
  const auto own = view->writers.find(node_.name);
  const Status writes =
      writer_ && own != view->writers.end() ? writer_->seat().Defend(*own->second) : Status();
  const Status maintains = maintainer_ ? maintainer_->seat().Defend(*view->maintainer) : Status();
  if (maintainer_ && !view->deletes.empty()) maintaining_->Wake();
  VARVE_TRY(reader_->HoldChunks(*view));
  return writes.ok() ? maintains : writes;
}

Result<WriteOutcome> BucketNode::WriteHistory(
    const std::function<Result<WriteOutcome>(Database&)>& write) {
  if (!maintainer_) {
    return Status(StatusCode::kUnprocessable,
                  "the buckets of tiers and the steps of aggregates must be imported through the "
                  "node that has the role \"maintain\"");
  }
  VARVE_ASSIGN(WriteOutcome outcome, maintainer_->Write(write));
  VARVE_TRY(Announce());
  return outcome;
}

std::vector<MetricMetadata> BucketNode::Metadata(std::string_view scope) const {
  MetadataSet all;
  for (const Board::ViewPtr view = KnownView(); const auto& [node, set] : view->metadata) {
    all.Set(set->In(scope), scope);
  }
  all.Set(local_->Metadata(scope), scope);
  return all.In(scope);
}

std::vector<std::string> BucketNode::MetadataScopes() const {
  std::set scopes(std::from_range, local_->MetadataScopes());
  for (const Board::ViewPtr view = KnownView(); const auto& [node, set] : view->metadata) {
    scopes.insert_range(set->Scopes());
  }
  return std::vector(std::from_range, scopes);
}

// Its chunks are the bucket's too, and its jobs but sealing the maintainer's.
Statistics BucketNode::GetStatistics() {
  Statistics statistics = local_->GetStatistics();
  const Cache::Usage cache = cache_.usage();
  statistics.cache_bytes += cache.bytes;
  statistics.cache_hits += cache.hits;
  statistics.cache_misses += cache.misses;
  const Board::ViewPtr view = KnownView();
  const History& history = *view->history;
  for (const Manifest::Entry& chunk : history.samples.chunks) CountChunk(chunk.record, statistics);
  for (const auto& [node, parcel] : history.PendingIn(view->outboxes)) {
    CountChunk(parcel.chunk.record, statistics);
  }
  for (const Manifest::Entry& chunk : history.steps.chunks) {
    statistics.aggregate_disk_bytes += chunk.record.file_bytes;
  }
  if (const auto maintained = MaintainedHistory()) {
    const Statistics::Job sealing = statistics.jobs[kSealJob];
    statistics.jobs = maintained->GetStatistics().jobs;
    statistics.jobs[kSealJob] = sealing;
  }
  return statistics;
}

NodeStatistics BucketNode::GetNodeStatistics() {
  const Board::ViewPtr view = KnownView();
  const auto is_failing = [](const auto* routine) { return *routine && (*routine)->is_failing(); };
  return {local_->TakeStock().chunks->size(), view->history->PendingIn(view->outboxes).size(),
          blocks_.bytes(),
          std::ranges::any_of(std::array{&uploading_, &maintaining_, &watching_}, is_failing)};
}

}  // namespace

Result<std::unique_ptr<Node>> Node::Open(const Options& options, const NodeOptions& node) {
  auto opened = std::make_unique<BucketNode>(options, node);
  VARVE_TRY(opened->Start(options));
  return opened;
}

}  // namespace varve::engine
