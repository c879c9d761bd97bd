#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>

#include "engine/store/data_folder.h"
#include "engine/store/inventory.h"

namespace varve::engine {

// Freeing space takes space: a delete needs a seal, a new manifest and a rewrite of each chunk. So
// that much is held back from writers and from other programs, and lent to that work when the disk
// is full. Writes are refused unless all of it is held. Thread-safe.
class Reserve {
 public:
  Reserve(const DataFolder& folder, const Inventory& inventory, uint64_t manifest_bytes);

  // Grows for bytes that are about to be logged, or fails with kUnavailable.
  Status Admit(uint64_t log_bytes);
  // The inventory now has what was admitted, or it was not `stored`.
  void Settle(bool stored);
  void NoteManifest(uint64_t bytes) { manifest_bytes_ = bytes; }
  // Shrinks or grows to what is needed now, as far as there is space.
  void Refit();

  // Runs `work`, and if it finds the disk full, again with the reserve given up meanwhile.
  Status LendIfNeeded(const std::function<Status()>& work);
  // Fails if what was lent has been used so far that no chunk could be rewritten.
  Status CheckRoomToPurge();
  // What is free beside the reserve.
  uint64_t SpareBytes();

  uint64_t held_bytes() const { return held_bytes_; }

 private:
  // These require the lock.
  uint64_t PurgeBytes() const;
  uint64_t NeededBytes() const;
  uint64_t FreeBytes() const;
  Status Hold(uint64_t bytes);
  // Holds what is needed and no more, or else as much as there is.
  void HoldNeeded();

  const DataFolder& folder_;
  const Inventory& inventory_;

  std::mutex mutex_;
  std::unique_ptr<HeldSpace> space_;
  std::atomic<uint64_t> held_bytes_ = 0;
  std::atomic<uint64_t> manifest_bytes_;
  uint64_t admitted_bytes_ = 0;
  size_t borrowers_ = 0;
  bool warned_ = false;  // Of a failure to hold, since the last success.
};

}  // namespace varve::engine
