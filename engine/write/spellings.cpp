#include "engine/write/spellings.h"

#include <algorithm>

namespace varve::engine {

void Spellings::Add(std::span<const StoredMetric> metrics) {
  for (const StoredMetric& metric : metrics) {
    const uint64_t entry = ContestedEntry(metric) | metric.spelling();
    const auto known = entries_.insert(entry).first;
    if (*known == entry) continue;
    entries_.erase(known);
    entries_.insert(ContestedEntry(metric));
    any_contested_ = true;
  }
}

bool Spellings::IsContested(const StoredMetric& metric) const {
  const auto known = entries_.find(ContestedEntry(metric));
  return known != entries_.end() && *known == ContestedEntry(metric);
}

bool Spellings::IsContested(const TableView& table, const Shape& shape) const {
  return std::ranges::any_of(shape.columns, [&](const Column& column) {
    return column.metric != Column::kOverridden && IsContested(table.metrics[column.metric]);
  });
}

bool Spellings::AnyContested(const TableView& table, const Entries& entries) const {
  for (size_t i = 0; any_contested_ && i < entries.size(); ++i) {
    if (i > 0 && entries.shapes[i] == entries.shapes[i - 1]) continue;
    if (IsContested(table, table.shapes[entries.shapes[i]])) return true;
  }
  return false;
}

}  // namespace varve::engine
