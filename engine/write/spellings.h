#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <span>

#include "engine/head/table_view.h"

namespace varve::engine {

// Knows which metric names have been spelled in more than one way, as `a_b c` and `a b_c` both
// spell a_b_c. Only the series of those names can clash, so all others need no check.
class Spellings {
 public:
  void Add(std::span<const StoredMetric> metrics);

  bool IsContested(const StoredMetric& metric) const;
  bool IsContested(const TableView& table, const Shape& shape) const;
  bool AnyContested(const TableView& table, const Entries& entries) const;

 private:
  static constexpr uint64_t kContested = 0;  // No metric has this spelling.

  absl::flat_hash_map<Fingerprint, uint64_t, Fingerprint::Hash> by_name_;
  bool any_contested_ = false;
};

}  // namespace varve::engine
