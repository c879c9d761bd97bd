#include "engine/database.h"

#include "engine/aggregate/keeper.h"
#include "engine/base/error.h"
#include "engine/base/logging.h"
#include "engine/import/bucket_import.h"
#include "engine/local_database.h"
#include "engine/retention/previewer.h"
#include "engine/store/arrival.h"
#include "engine/store/identity.h"
#include "engine/store/metadata_store.h"
#include "engine/store/scheduler.h"
#include "engine/write/write_queue.h"

namespace varve::engine {
namespace {

// Of the memory, heads take up to three tenths, and the catalog, the cache and a merge a fifth
// each. The folder of steps takes half of the cache's, and storing steps takes turns with merges.
HeadLimits HeadLimitsFor(const Options& options) {
  return {options.head_bytes, options.memory_bytes / 5, options.memory_bytes / 5};
}

// A damaged chunk fails the queries that need it, and does not keep the rest from being served.
Spellings SpellingsIn(const Chunks& chunks) {
  Spellings spellings;
  for (const auto& chunk : chunks) {
    MetricsSection section;
    if (const Status read = chunk->ReadMetrics(section); read.ok()) {
      spellings.Add(section.metrics);
    } else {
      Log(Severity::kError, "{}", read.message());
    }
  }
  return spellings;
}

class FolderDatabase final : public LocalDatabase {
 public:
  explicit FolderDatabase(const Options& options)
      : folder_(*options.file_system, options.directory),
        preview_bytes_(options.memory_bytes / 32),
        cache_(options.memory_bytes / 5),
        metadata_(folder_.metadata),
        steps_(options, cache_) {}

  Status Start(const Options& options, Upkeep upkeep);

  Result<WriteOutcome> Write(const WriteBatch& batch, KeyDecoder& keys,
                             OnRefusal on_refusal) override {
    if (batch.step_length_ns != 0) return WriteSteps(batch, keys);
    return write_queue_->Write(batch, keys, on_refusal);
  }
  Result<WriteOutcome> WriteBuckets(const WriteBatch& batch, std::span<const Bucket> buckets,
                                    KeyDecoder& keys) override {
    const auto turn = aggregates_->TakeTurn();
    VARVE_TRY(NoteWriteBesideLog(folder_.identity));
    return BucketImporter(*inventory_, *publisher_, *committer_, *grace_, *ledger_, cache_)
        .Write(batch, buckets, keys);
  }
  std::shared_ptr<const Snapshot> TakeSnapshot() override { return aggregates_->TakeSnapshot(); }
  Result<std::optional<BucketCut>> Delete(std::span<const Selector> selectors,
                                          TimeRange range) override {
    return aggregates_->Delete({{selectors.begin(), selectors.end()}, {}, range},
                               scheduler_->sealer());
  }
  Status Compact() override {
    Status compacted = scheduler_->Compact();
    // Later steps may have freed the space that an earlier one lacked.
    if (IsDiskFull(compacted)) compacted = scheduler_->Compact();
    return ThenOnSteps(compacted, &Database::Compact);
  }
  Status CatchUp() override { return ThenOnSteps(scheduler_->CatchUp(), &Database::CatchUp); }

  void SetRetention(Retention retention) override { grace_->SetRetention(std::move(retention)); }
  Result<Preview> PreviewRetention(const std::function<Status()>& poll) override {
    return PreviewOf(inventory_->TakeStock(), grace_->Read(), cache_, preview_bytes_, poll);
  }

  void SetAggregates(std::vector<Aggregate> aggregates) override {
    aggregates_->SetAggregates(std::move(aggregates));
    scheduler_->Wake();
  }
  Result<std::vector<AggregateStatus>> InspectAggregates(bool with_holds) override {
    return aggregates_->Inspect(with_holds);
  }

  Status UpdateMetadata(std::span<const MetricMetadata> updates, std::string_view scope) override {
    return metadata_.Update(updates, scope);
  }
  std::vector<MetricMetadata> Metadata(std::string_view scope) const override {
    return metadata_.In(scope);
  }
  std::vector<std::string> MetadataScopes() const override { return metadata_.Scopes(); }

  Statistics GetStatistics() override {
    const Cache::Usage cache = cache_.usage();
    Statistics statistics{.cache_bytes = cache.bytes,
                          .cache_hits = cache.hits,
                          .cache_misses = cache.misses,
                          .reserved_disk_bytes = reserve_->held_bytes(),
                          .max_disk_bytes = grace_->retention()->max_disk_bytes};
    scheduler_->Report(statistics);
    inventory_->Report(statistics);
    committer_->Report(statistics);
    return statistics;
  }

  Stock TakeStock() override { return inventory_->TakeStock(); }
  Status Seal() override { return scheduler_->sealer().SealAll().status(); }
  Result<Editions> TakeEditions() override;
  Status Drop(const LiveChunk& chunk) override {
    return publisher_->Publish([&](Chunks& live, std::optional<LiveChunk>&) {
      std::erase(live, chunk);
      return Status();
    });
  }
  Status Adopt(Sources sources, const Canceled& canceled) override;

 private:
  Result<WriteOutcome> WriteSteps(const WriteBatch& batch, KeyDecoder& keys) {
    VARVE_TRY(NoteWriteBesideLog(folder_.identity));
    const Result<WriteBatch> others = aggregates_->ImportSteps(batch, keys);
    if (!others.ok()) {
      return Error(StatusCode::kUnavailable, "the steps were not all stored: {}",
                   others.status().message());
    }
    VARVE_ASSIGN(WriteOutcome outcome,
                 write_queue_->Write(*others, keys, OnRefusal::kStoreTheRest));
    outcome.points_stored += batch.points.size() - others->points.size();
    outcome.samples_stored = outcome.points_stored;
    return outcome;
  }

  // Has the folder of steps do the same, and returns the first failure.
  Status ThenOnSteps(const Status& own, Status (Database::*work)()) {
    Database* steps = steps_.database();
    const Status worked = steps == nullptr ? Status() : (steps->*work)();
    return own.ok() ? worked : own;
  }

  // Each uses only those above it.
  std::unique_ptr<FileLock> lock_;
  const DataFolder folder_;
  const size_t preview_bytes_;
  Cache cache_;
  MetadataStore metadata_;
  ThreadPool background_threads_{AvailableCores(), true};
  StepFolder steps_;
  std::optional<Ledger> ledger_;
  std::optional<Grace> grace_;
  std::optional<Inventory> inventory_;
  std::optional<Reserve> reserve_;
  std::optional<Publisher> publisher_;
  std::optional<Committer> committer_;
  std::optional<WriteQueue> write_queue_;
  std::optional<AggregateKeeper> aggregates_;
  std::optional<Scheduler> scheduler_;
};

Status FolderDatabase::Start(const Options& options, Upkeep upkeep) {
  FileSystem& file_system = *options.file_system;
  VARVE_TRY(file_system.CreateDirectories(folder_.log.directory()));
  VARVE_TRY(file_system.CreateDirectories(folder_.chunks.directory()));
  VARVE_ASSIGN(lock_, file_system.Lock(folder_.lock_path));
  VARVE_TRY(EnsureIdentity(folder_.identity));
  VARVE_TRY(metadata_.Load());

  VARVE_ASSIGN(const Manifest manifest,
               OpenManifest(folder_.manifest, folder_.chunks, folder_.log));
  Chunks chunks;
  for (const auto& [record, tombstones] : manifest.chunks) {
    chunks.emplace_back(std::make_shared<const Chunk>(folder_.chunks, cache_, record), tombstones);
  }
  Spellings spellings = SpellingsIn(chunks);

  if (manifest.aggregates.has_folder) VARVE_TRY(steps_.Open(true));
  ledger_.emplace(manifest.aggregates);
  ledger_->NoteTiers(chunks);
  const auto mark = [this](const TableView& table, const Entries& entries) {
    ledger_->MarkWrites(table, std::array{&entries}).unlock();
  };

  auto catalog = std::make_shared<Catalog>();
  VARVE_ASSIGN(RecoveredLog log, catalog->EditTable([&](RowTable& table) {
    return RecoverLog(folder_.log, manifest.sealed_through, table, mark);
  }));
  // Only now, so that the log has marked the steps of one that is no longer configured too.
  AggregateKeeper::Define(options.aggregates, options.clock->Now(), *ledger_,
                          steps_.TakeSnapshot().get());

  grace_.emplace(*options.clock, manifest.clock, options.retention);
  inventory_.emplace(std::move(chunks), std::move(log.heads), cache_);
  reserve_.emplace(folder_, *inventory_, manifest.Encode().size());
  publisher_.emplace(folder_, manifest, *inventory_, cache_, *grace_, *ledger_, *reserve_);
  committer_.emplace(folder_.log, log.next, std::move(catalog), std::move(spellings), *inventory_,
                     *reserve_, *grace_, *ledger_, HeadLimitsFor(options));
  write_queue_.emplace(*committer_);
  aggregates_.emplace(options, *ledger_, steps_, *inventory_, *publisher_, *grace_, cache_,
                      background_threads_);
  scheduler_.emplace(*inventory_, *publisher_, *committer_, *grace_, *ledger_, *aggregates_,
                     *options.clock, background_threads_, MergeLimits::For(options.memory_bytes));
  if (options.background_work) {
    scheduler_->StartSealing();
    if (upkeep == Upkeep::kAll) scheduler_->StartOtherJobs();
    if (!options.aggregates.empty()) scheduler_->Wake();
  } else {
    inventory_->SealOnDemand([this] { return scheduler_->sealer().SealClosed(); });
  }
  return {};
}

Result<LocalDatabase::Editions> FolderDatabase::TakeEditions() {
  VARVE_TRY(Seal());
  const auto turn = aggregates_->AwaitTurn();
  Editions editions{publisher_->Latest()};
  if (LocalDatabase* steps = steps_.database()) {
    VARVE_ASSIGN(Editions of_steps, steps->TakeEditions());
    editions.steps = std::move(of_steps.samples);
  }
  return editions;
}

Status FolderDatabase::Adopt(Sources sources, const Canceled& canceled) {
  VARVE_TRY(Seal());
  const auto turn = aggregates_->AwaitTurn();
  const uint64_t segment = committer_->SkipSegment();
  const RewriteOrder order{.sources = std::move(sources),
                           .effort = compression::Effort::kBest,
                           .segments = {segment, segment},
                           .canceled = canceled};
  const auto admit = [&](Chunks&, std::optional<LiveChunk>& fresh) {
    return fresh ? NoteArrival(*fresh, cache_, *grace_, *ledger_) : Status();
  };
  VARVE_TRY(publisher_->PublishInSpareRoom(order, background_threads_, admit));
  scheduler_->Wake();
  return {};
}

}  // namespace

Result<std::unique_ptr<LocalDatabase>> LocalDatabase::Open(const Options& options, Upkeep upkeep) {
  auto database = std::make_unique<FolderDatabase>(options);
  VARVE_TRY(database->Start(options, upkeep));
  return database;
}

Result<std::unique_ptr<Database>> Database::Open(const Options& options) {
  const DataFolder folder(*options.file_system, options.directory);
  if (const Result<std::string> bucket = folder.bucket.Read(); bucket.ok()) {
    return Error(
        StatusCode::kInvalid,
        "the data of {} has moved to {}: give the configuration its [bucket] section again",
        folder.path, *bucket);
  }
  VARVE_ASSIGN(auto database, LocalDatabase::Open(options, Upkeep::kAll));
  return database;
}

}  // namespace varve::engine
