#pragma once

#include <absl/container/flat_hash_set.h>

#include <cstdint>
#include <span>

#include "engine/head/table_view.h"

namespace varve::engine {

// Knows which metric names have been spelled in more than one way, as `a_b c` and `a b_c` both
// spell a_b_c. Only the series of those names can clash, so all others need no check.
// It holds every name ever stored, so it keeps only a part of each one's fingerprint. Two that
// collide are checked needlessly.
class Spellings {
 public:
  void Add(std::span<const StoredMetric> metrics);

  bool IsContested(const StoredMetric& metric) const;
  bool IsContested(const TableView& table, const Shape& shape) const;
  bool AnyContested(const TableView& table, const Entries& entries) const;

 private:
  // An entry is a name's high bits above its spelling, which is 0 if it is contested.
  static constexpr int kSpellingBits = 18;
  struct ByName {
    size_t operator()(uint64_t entry) const { return entry >> kSpellingBits; }
    bool operator()(uint64_t a, uint64_t b) const { return (*this)(a) == (*this)(b); }
  };
  static uint64_t ContestedEntry(const StoredMetric& metric) {
    return metric.name.fingerprint.high >> kSpellingBits << kSpellingBits;
  }

  absl::flat_hash_set<uint64_t, ByName, ByName> entries_;
  bool any_contested_ = false;
};

}  // namespace varve::engine
