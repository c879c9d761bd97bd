#include "engine/write/spellings.h"

#include <algorithm>

namespace varve::engine {

void Spellings::Add(std::span<const StoredMetric> metrics) {
  for (const StoredMetric& metric : metrics) {
    uint64_t& spelling =
        by_name_.try_emplace(metric.name.fingerprint, metric.spelling()).first->second;
    if (spelling == metric.spelling()) continue;
    spelling = kContested;
    any_contested_ = true;
  }
}

bool Spellings::IsContested(const StoredMetric& metric) const {
  const auto known = by_name_.find(metric.name.fingerprint);
  return known != by_name_.end() && known->second == kContested;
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
