#include "engine/store/reserve.h"

#include <algorithm>
#include <tuple>

#include "engine/base/error.h"
#include "engine/base/logging.h"

namespace varve::engine {
namespace {

// For a tombstone, and for files that end inside a block.
constexpr uint64_t kSlackBytes = 64 << 10;

}  // namespace

Reserve::Reserve(const DataFolder& folder, const Inventory& inventory, uint64_t manifest_bytes)
    : folder_(folder), inventory_(inventory), manifest_bytes_(manifest_bytes) {
  Refit();
}

Status Reserve::Admit(uint64_t log_bytes) {
  const std::lock_guard lock(mutex_);
  if (borrowers_ > 0) return {StatusCode::kUnavailable, "the disk is full: space is being freed"};
  admitted_bytes_ += log_bytes;
  const uint64_t needed = NeededBytes();
  if (needed <= held_bytes_) return {};

  // Growing ahead saves most writes the system calls.
  const Status held = Hold(std::clamp(held_bytes_ + FreeBytes() / 2, needed, needed + needed / 4));
  if (!IsDiskFull(held)) {
    if (!held.ok() && !std::exchange(warned_, true)) Log(Severity::kWarning, "{}", held.message());
    return {};
  }
  admitted_bytes_ -= log_bytes;
  Status full = Error(StatusCode::kUnavailable,
                      "the disk is full, but for the {} bytes that deletes need: free some space, "
                      "delete series or shorten retention",
                      needed);
  if (!std::exchange(warned_, true)) Log(Severity::kError, "{}", full.message());
  return full;
}

void Reserve::Settle(bool stored) {
  const std::lock_guard lock(mutex_);
  admitted_bytes_ = 0;
  if (!stored) HoldNeeded();
}

void Reserve::Refit() {
  const std::lock_guard lock(mutex_);
  HoldNeeded();
}

Status Reserve::LendIfNeeded(const std::function<Status()>& work) {
  Status done = work();
  if (!IsDiskFull(done)) return done;

  std::unique_lock lock(mutex_);
  ++borrowers_;
  space_.reset();
  held_bytes_ = 0;
  lock.unlock();
  done = work();
  lock.lock();
  --borrowers_;
  HoldNeeded();
  return done;
}

Status Reserve::CheckRoomToPurge() {
  const std::lock_guard lock(mutex_);
  if (borrowers_ == 0 || FreeBytes() >= PurgeBytes()) return {};
  return {StatusCode::kUnavailable, "the disk is full, but for the space that deletes need"};
}

uint64_t Reserve::SpareBytes() {
  const std::lock_guard lock(mutex_);
  return borrowers_ > 0 ? 0 : FreeBytes();
}

// A chunk can grow a little when a gap is cut into it.
uint64_t Reserve::PurgeBytes() const {
  const uint64_t chunk_bytes = inventory_.footprint().largest_chunk_bytes;
  return chunk_bytes + chunk_bytes / 16 + 2 * manifest_bytes_ + kSlackBytes;
}

// A seal adds an index to what the log has. The rest is for the chunk of a tier, which is written
// before its originals are purged.
uint64_t Reserve::NeededBytes() const {
  const Inventory::Footprint footprint = inventory_.footprint();
  return PurgeBytes() + 2 * (footprint.log_bytes + admitted_bytes_) +
         footprint.largest_chunk_bytes / 4 + kSlackBytes;
}

uint64_t Reserve::FreeBytes() const {
  const Result<uint64_t> bytes = folder_.log.file_system().FreeBytes(folder_.log.directory());
  return bytes.ok() ? *bytes : 0;
}

Status Reserve::Hold(uint64_t bytes) {
  if (!space_) {
    VARVE_ASSIGN(space_, folder_.log.file_system().HoldSpace(folder_.reserve_path));
  }
  VARVE_TRY(space_->Resize(bytes));
  if (bytes > held_bytes_.exchange(bytes) && bytes >= NeededBytes()) warned_ = false;
  return {};
}

void Reserve::HoldNeeded() {
  if (borrowers_ > 0) return;
  const uint64_t needed = NeededBytes();
  // Admit reports a shortfall.
  if (IsDiskFull(Hold(needed))) std::ignore = Hold(std::min(needed, held_bytes_ + FreeBytes()));
}

}  // namespace varve::engine
