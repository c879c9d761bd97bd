#include "engine/store/inventory.h"

#include <algorithm>
#include <chrono>
#include <tuple>

#include "engine/base/error.h"

namespace varve::engine {
namespace {

// Below the time after which common senders give up, so that they hear why.
constexpr std::chrono::seconds kMaxWaitForRoom{4};

}  // namespace

Inventory::Inventory(Chunks chunks, std::vector<ClosedHead> heads, Cache& cache)
    : cache_(cache),
      closed_heads_(std::move_iterator(heads.begin()), std::move_iterator(heads.end())) {
  SetChunks(std::move(chunks), 0);
}

std::shared_ptr<const Snapshot> Inventory::TakeSnapshot() {
  const std::lock_guard lock(mutex_);
  if (!snapshot_) snapshot_ = MakeSnapshot(CurrentStock(), cache_);
  return snapshot_;
}

Stock Inventory::TakeStock() {
  const std::lock_guard lock(mutex_);
  return CurrentStock();
}

uint64_t Inventory::disk_bytes() const {
  const std::lock_guard lock(mutex_);
  return chunk_bytes_ + LogBytes() + aggregate_bytes_;
}

Inventory::Footprint Inventory::footprint() const {
  const std::lock_guard lock(mutex_);
  return {LogBytes(), largest_chunk_bytes_};
}

void Inventory::Report(Statistics& statistics) const {
  const std::lock_guard lock(mutex_);
  statistics.head_rows = open_head_.state().active_rows;
  statistics.head_bytes += HeadBytes();
  for (const SealedHead& head : sealed_heads_) {
    if (!head.samples.expired()) statistics.lingering_head_bytes += head.memory_bytes;
  }
  statistics.time_range = open_head_.state().time_range;
  statistics.jobs[kSealJob].backlog = closed_heads_.size();
  statistics.head_samples = open_head_.state().samples;
  for (const ClosedHead& head : closed_heads_) {
    statistics.time_range.Include(head.view->time_range);
    statistics.head_samples += head.view->samples;
  }
  statistics.log_disk_bytes = LogBytes();
  for (const LiveChunk& chunk : *chunks_) CountChunk(chunk->record(), statistics);
}

void CountChunk(const ChunkRecord& chunk, Statistics& statistics) {
  ++statistics.chunks;
  statistics.chunk_disk_bytes += chunk.file_bytes;
  statistics.chunk_samples += chunk.summary.samples;
  statistics.chunk_buckets += chunk.summary.buckets;
  statistics.time_range.Include(chunk.summary.time_range);
}

void Inventory::Apply(const std::shared_ptr<const TableView>& table,
                      std::span<const Entries* const> writes, uint64_t log_bytes) {
  const std::lock_guard lock(mutex_);
  snapshot_.reset();
  for (const Entries* entries : writes) open_head_.Apply(table, *entries);
  open_head_.set_log_bytes(log_bytes);
}

void Inventory::CloseHead(uint64_t segment) {
  const std::lock_guard lock(mutex_);
  closed_heads_.push_back(open_head_.Close(segment));
  heads_changed_.notify_all();
}

Status Inventory::WaitForRoom(size_t bytes) {
  std::unique_lock lock(mutex_);
  const auto has_room = [&] { return closed_heads_.empty() || HeadBytes() <= bytes; };
  if (seal_on_demand_ && !has_room()) {
    lock.unlock();
    std::ignore = seal_on_demand_();  // A failure is left in `seal_failure_`.
    lock.lock();
  }
  heads_changed_.wait_for(lock, kMaxWaitForRoom, [&] { return has_room() || !seal_failure_.ok(); });
  if (has_room()) return {};
  return Error(StatusCode::kUnavailable, "memory is full of samples that wait to be sealed: {}",
               seal_failure_.ok() ? "sealing is slower than writing" : seal_failure_.message());
}

std::shared_ptr<const Chunks> Inventory::chunks() const {
  const std::lock_guard lock(mutex_);
  return chunks_;
}

std::optional<ClosedHead> Inventory::OldestClosedHead() const {
  const std::lock_guard lock(mutex_);
  return closed_heads_.empty() ? std::nullopt : std::optional(closed_heads_.front());
}

bool Inventory::WaitForClosedHead(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  heads_changed_.wait(lock, stop, [this] { return !closed_heads_.empty(); });
  return !stop.stop_requested();
}

void Inventory::SetChunks(Chunks chunks, uint64_t sealed_through) {
  // Dropping the old state may remove files, so it outlives the lock.
  auto swapped = std::make_shared<const Chunks>(std::move(chunks));
  std::shared_ptr<const Snapshot> old_snapshot;
  const std::lock_guard lock(mutex_);
  old_snapshot.swap(snapshot_);
  chunks_.swap(swapped);
  chunk_bytes_ = largest_chunk_bytes_ = 0;
  for (const LiveChunk& chunk : *chunks_) {
    chunk_bytes_ += chunk->record().file_bytes;
    largest_chunk_bytes_ = std::max(largest_chunk_bytes_, chunk->record().file_bytes);
  }
  while (!closed_heads_.empty() && closed_heads_.front().segment <= sealed_through) {
    const ClosedHead& head = closed_heads_.front();
    std::erase_if(sealed_heads_, [](const SealedHead& old) { return old.samples.expired(); });
    sealed_heads_.push_back(
        {head.view->arena, head.memory_bytes + head.view->table->memory_bytes()});
    closed_heads_.pop_front();
    seal_failure_ = {};
  }
  heads_changed_.notify_all();
}

void Inventory::SetSealFailure(Status failure) {
  const std::lock_guard lock(mutex_);
  seal_failure_ = std::move(failure);
  heads_changed_.notify_all();
}

Stock Inventory::CurrentStock() {
  Stock stock{chunks_};
  for (const ClosedHead& head : closed_heads_) stock.heads.push_back(head.view);
  if (!open_head_.empty()) stock.heads.push_back(open_head_.View());
  return stock;
}

uint64_t Inventory::LogBytes() const {
  uint64_t bytes = open_head_.state().log_bytes;
  for (const ClosedHead& head : closed_heads_) bytes += head.view->log_bytes;
  return bytes;
}

size_t Inventory::HeadBytes() const {
  size_t bytes = open_head_.memory_bytes();
  for (const ClosedHead& head : closed_heads_) bytes += head.memory_bytes;
  return bytes;
}

}  // namespace varve::engine
