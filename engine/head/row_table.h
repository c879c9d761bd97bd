#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <cstdint>
#include <memory>
#include <span>

#include "engine/head/table_view.h"

namespace varve::engine {

// Gives each row, label, metric and shape that is being written a number. It only grows, and
// serves one head after another, so a steady series is set up once. When too much of it has gone
// idle it is replaced by an empty one. Not thread-safe, but its views are.
class RowTable {
 public:
  RowTable();
  RowTable(const RowTable&) = delete;

  const TableArrays<AppendOnlyArray>& arrays() const { return arrays_; }
  std::shared_ptr<const TableView> View();
  size_t memory_bytes() const;
  // Without the hash tables and the index, which grow in leaps.
  size_t content_bytes() const { return arena_->used_bytes() + arrays_.memory_bytes(); }

  // Each returns the number of its argument, adding a copy if it is new.
  uint32_t InternLabel(const Label& label);
  // `labels` are the measurement, then the tags in order of their names.
  uint32_t InternRow(std::span<const uint32_t> labels);
  // An empty `field` makes a metric that is not spelled.
  uint32_t InternMetric(uint32_t measurement_label, std::string_view field);
  // Of two columns with one metric, the earlier is marked as overridden.
  uint32_t InternShape(std::span<const Column> columns);

 private:
  using Numbers = absl::flat_hash_map<Fingerprint, uint32_t, Fingerprint::Hash>;

  // Lets a set of row numbers be searched by a row's labels, with no second copy of them.
  struct ByLabels {
    using is_transparent = void;

    std::span<const uint32_t> LabelsOf(uint32_t row) const { return arrays->LabelsOf(row); }
    static std::span<const uint32_t> LabelsOf(std::span<const uint32_t> labels) { return labels; }
    size_t operator()(const auto& row) const { return FingerprintOfArray(LabelsOf(row)).low; }
    bool operator()(const auto& a, const auto& b) const {
      return std::ranges::equal(LabelsOf(a), LabelsOf(b));
    }

    const TableArrays<AppendOnlyArray>* arrays;
  };

  TableArrays<AppendOnlyArray> arrays_;
  std::shared_ptr<Arena> arena_;
  std::shared_ptr<TableIndex> index_;
  std::shared_ptr<const TableView> view_;  // Null once something has been added since.

  Numbers label_numbers_;
  Numbers metric_numbers_;
  Numbers shape_numbers_;
  absl::flat_hash_set<uint32_t, ByLabels, ByLabels> rows_;
};

}  // namespace varve::engine
