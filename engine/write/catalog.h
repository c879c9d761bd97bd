#pragma once

#include <absl/container/flat_hash_map.h>

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <shared_mutex>

#include "engine/head/row_table.h"
#include "engine/write/key_index.h"
#include "engine/write/resolved_batch.h"

namespace varve::engine {

// Whether WriteBatch::Reserve is asked for what a batch adds.
enum class Metering : uint8_t { kOn, kOff };

// A RowTable that writers share, with shortcuts from the keys and layouts that they send. A point
// of a known series costs one look-up, and its labels are never parsed. Thread-safe.
class Catalog {
 public:
  Catalog() { Publish(); }

  // Adds whatever is new in the batch. Fails only if it is refused room.
  Result<ResolvedBatch> Resolve(const WriteBatch& batch, KeyDecoder& keys, Metering metering);

  // Returns edit(table), which runs with no other thread in the catalog.
  template <typename Edit>
  auto EditTable(Edit edit) {
    const std::lock_guard lock(mutex_);
    auto result = edit(table_);
    Publish();
    return result;
  }

  // Covers all that was resolved before. Never waits for an edit.
  std::shared_ptr<const TableView> View() const;
  size_t memory_bytes() const { return memory_bytes_; }

 private:
  class Resolver;

  void Publish();

  std::shared_mutex mutex_;
  RowTable table_;
  KeyIndex keys_;
  absl::flat_hash_map<Fingerprint, uint32_t, Fingerprint::Hash> shapes_by_layout_;

  mutable std::mutex view_mutex_;
  std::shared_ptr<const TableView> view_;
  std::atomic<size_t> memory_bytes_ = 0;
};

}  // namespace varve::engine
