#include "engine/write/committer.h"

#include <algorithm>
#include <chrono>
#include <tuple>

#include "engine/base/error.h"
#include "engine/base/logging.h"

namespace varve::engine {
namespace {

// About what a series' first few samples take. Without it, a million series would fill a head
// before each had two, every seal would be nearly all index, and a query would join many chunks.
constexpr size_t kHeadBytesPerSeries = 96;

// A catalog is worth renewing when a full head used less than a quarter of this many rows or more.
constexpr size_t kMinRowsToRenew = 100'000;

Status Unavailable(const Status& cause) {
  if (cause.ok() || cause.code() == StatusCode::kUnavailable) return cause;
  return Error(StatusCode::kUnavailable, "the write was not stored: {}", cause.message());
}

}  // namespace

void PendingWrite::Pack() {
  packed.clear();
  const bool refused = resolved.points_refused > 0 && on_refusal == OnRefusal::kStoreNothing;
  if (!refused && resolved.entries.size() > 0) PackPoints(resolved.entries, packed);
}

Committer::Committer(const NumberedFiles& log_files, LogPosition position,
                     std::shared_ptr<Catalog> catalog, Spellings spellings, Inventory& inventory,
                     Reserve& reserve, Grace& grace, Ledger& ledger, HeadLimits limits)
    : log_files_(log_files),
      inventory_(inventory),
      reserve_(reserve),
      grace_(grace),
      ledger_(ledger),
      limits_(limits),
      catalog_(std::move(catalog)),
      position_(position),
      spellings_(std::move(spellings)),
      court_(std::in_place, *catalog_, spellings_) {}

Committer::~Committer() {
  const Status closed = segment_ ? segment_->Close() : Status();
  if (!closed.ok()) Log(Severity::kWarning, "{}", closed.message());
}

std::shared_ptr<Catalog> Committer::catalog() const {
  const std::lock_guard lock(catalog_mutex_);
  return catalog_;
}

Status Committer::Prepare(PendingWrite& write, Metering metering) const {
  write.catalog = catalog();
  VARVE_ASSIGN(write.resolved, write.catalog->Resolve(write.batch, write.keys, metering));
  write.ages = grace_.AgesOf(*write.catalog->View(), write.resolved.entries);
  write.Pack();
  return {};
}

void Committer::Commit(std::span<PendingWrite* const> writes) noexcept {
  const std::lock_guard lock(mutex_);
  const Status room = MakeRoom();
  for (PendingWrite* write : writes) {
    if (write->status.ok()) write->status = room.ok() ? Unavailable(Stage(*write)) : room;
  }
  Flush();
  // Only a write that is huge for the memory gets this far. It keeps its room until what it added
  // is sealed, or the next one's series would come on top. A seal that fails is for that one to
  // hear.
  if (catalog_->memory_bytes() <= limits_.catalog_bytes / 2 * 3) return;
  EndSegment();
  RenewCatalog();
  static_cast<void>(inventory_.WaitForRoom(0));
}

Status Committer::Vet(PendingWrite& write) {
  VARVE_TRY(Prepare(write, Metering::kOn));
  const std::lock_guard lock(mutex_);
  VARVE_TRY(MakeRoom());
  return Unavailable(SettleSpellings(write));
}

uint64_t Committer::CloseHead() {
  const std::lock_guard lock(mutex_);
  EndSegment();
  return position_.segment - 1;
}

uint64_t Committer::SkipSegment() {
  const std::lock_guard lock(mutex_);
  return std::exchange(position_, {position_.segment + 1, 0}).segment;
}

Status Committer::MendLog() {
  const std::lock_guard lock(mutex_);
  return CutFailedTail();
}

void Committer::Report(Statistics& statistics) const {
  statistics.samples_written = samples_written_;
  statistics.samples_written_expired = grace_.overdue_samples();
  statistics.log_bytes_written = log_bytes_written_;
  statistics.log_sync = sync_latency_.Read();

  statistics.head_bytes += catalog()->memory_bytes();
}

Status Committer::MakeRoom() {
  const size_t rows = catalog_->View()->row_count();
  const Head& head = inventory_.open_head();
  most_series_ = std::max({most_series_, rows, head.state().series});
  const size_t full_bytes =
      std::min(limits_.head_bytes + most_series_ * kHeadBytesPerSeries, limits_.max_head_bytes);
  const bool full = head.memory_bytes() >= full_bytes;
  const bool mostly_idle = full && rows >= kMinRowsToRenew && head.state().active_rows < rows / 4;
  const bool renew = mostly_idle || catalog_->memory_bytes() > limits_.catalog_bytes;
  // A head keeps its catalog until it is sealed, and there is room for only one such.
  const Status drained = renew ? inventory_.WaitForRoom(0) : Status();
  if (full || renew) EndSegment();
  if (renew) RenewCatalog();
  VARVE_TRY(drained);
  VARVE_TRY(CheckQuota());
  // Writing goes on during a seal, into half a head more, not counting the share of its series.
  return inventory_.WaitForRoom(full_bytes + std::min(full_bytes, limits_.head_bytes) / 2);
}

Status Committer::CheckQuota() {
  const uint64_t quota = grace_.retention()->max_disk_bytes;
  const uint64_t used = inventory_.disk_bytes();
  // Samples shrink when they are sealed, so the log must not be what fills the quota.
  const uint64_t log_bytes = inventory_.open_head().state().log_bytes;
  if (used >= quota || log_bytes >= quota / 8) EndSegment();
  if (used < quota) return {};
  return Error(StatusCode::kUnavailable,
               "the data takes {} bytes, and max_disk is {}: raise it, delete series or shorten "
               "retention",
               used, quota);
}

Status Committer::CutFailedTail() {
  if (failed_tail_) VARVE_TRY(failed_tail_->Cut(log_files_));
  failed_tail_.reset();
  return {};
}

void Committer::EndSegment() {
  if (!inventory_.open_head().empty()) {
    inventory_.CloseHead(position_.segment);
    position_ = {position_.segment + 1, segment_->synced_bytes()};
  }
  segment_.reset();

  definitions_ = {};
}

void Committer::RenewCatalog() {
  spellings_.Add(catalog_->View()->metrics.span().subspan(std::exchange(metrics_spelled_, 0)));
  most_series_ = 0;
  auto fresh = std::make_shared<Catalog>();
  court_.emplace(*fresh, spellings_);
  const std::lock_guard lock(catalog_mutex_);
  catalog_.swap(fresh);
}

Status Committer::SettleSpellings(PendingWrite& write) {
  // It must not wait for room here, where all other writers would wait with it.
  if (write.catalog != catalog_) VARVE_TRY(Prepare(write, Metering::kOff));
  const std::shared_ptr<const TableView> table = catalog_->View();
  spellings_.Add(
      table->metrics.span().subspan(std::exchange(metrics_spelled_, table->metrics.size())));
  if (spellings_.AnyContested(*table, write.resolved.entries)) {
    Flush();
    const uint64_t erasures = inventory_.erasures();
    VARVE_TRY(court_->Settle(*inventory_.TakeSnapshot(), erasures, write.resolved));
    write.Pack();
  }
  return {};
}

Status Committer::Stage(PendingWrite& write) {
  VARVE_TRY(SettleSpellings(write));
  if (write.packed.empty()) return {};

  const std::shared_ptr<const TableView> table = catalog_->View();
  Bytes definitions;
  definitions_.Define(*table, write.resolved.entries, definitions);
  if (Status ready = ReadyLog(definitions.size() + write.packed.size()); !ready.ok()) {
    // The segment lacks these definitions. And on a full disk, sealing it frees space.
    Flush();
    EndSegment();
    reserve_.Settle(false);
    return ready;
  }
  segment_->Add({definitions.view(), write.packed.view()});
  staged_.push_back(&write);
  return {};
}

Status Committer::ReadyLog(size_t record_bytes) {
  VARVE_TRY(CutFailedTail());
  VARVE_TRY(reserve_.Admit(record_bytes));
  if (segment_) return {};
  VARVE_ASSIGN(segment_,
               SegmentWriter::Create(log_files_, position_.segment, position_.previous_bytes));
  return {};
}

void Committer::Flush() {
  if (staged_.empty()) return;
  const std::vector<PendingWrite*> writes = std::exchange(staged_, {});
  const auto began = std::chrono::steady_clock::now();
  const Status synced = segment_->Sync();
  sync_latency_.Record(std::chrono::steady_clock::now() - began);
  if (!synced.ok()) {
    // What the file holds past its last good sync is unknown, so nothing more goes into it.
    Log(Severity::kError, "{}", synced.message());
    for (PendingWrite* write : writes) write->status = Unavailable(synced);
    failed_tail_ = {position_.segment, segment_->sound_bytes()};
    EndSegment();
    std::ignore = CutFailedTail();  // The next write or delete tries again, and fails with it.
    return reserve_.Settle(false);
  }

  std::vector<const Entries*> entries;
  entries.reserve(writes.size());
  for (const PendingWrite* write : writes) {
    entries.push_back(&write->resolved.entries);
    samples_written_ += entries.back()->words.size();
    grace_.NoteWrite(write->ages);
  }
  log_bytes_written_ += segment_->synced_bytes() - inventory_.open_head().state().log_bytes;
  const std::shared_ptr<const TableView> table = catalog_->View();
  {
    const auto marked = ledger_.MarkWrites(*table, entries);
    inventory_.Apply(table, entries, segment_->synced_bytes());
  }
  reserve_.Settle(true);
}

}  // namespace varve::engine
