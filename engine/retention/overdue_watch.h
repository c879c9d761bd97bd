#pragma once

#include <atomic>
#include <cstdint>

#include "engine/head/table_view.h"
#include "engine/model/policy.h"

namespace varve::engine {

// Counts the samples that are written older than all that their policy keeps, and warns of them
// once a minute: they are stored, and would otherwise vanish an hour later in silence. Thread-safe.
class OverdueWatch {
 public:
  explicit OverdueWatch(const Clock& clock) : clock_(clock) {}

  void NoteWrite(std::span<const Policy> policies, const TableView& table, const Entries& entries);
  uint64_t samples() const { return samples_; }

 private:
  const Clock& clock_;
  std::atomic<uint64_t> samples_ = 0;
  std::atomic<int64_t> next_warning_uptime_ = INT64_MIN;
};

}  // namespace varve::engine
