#include "engine/head/row_table.h"

#include <algorithm>

#include "engine/head/table_index.h"
#include "engine/index/sort.h"

namespace varve::engine {
namespace {

void MarkOverridden(std::span<Column> columns) {
  Buffer<uint64_t> by_metric;
  for (size_t i = 0; i < columns.size(); ++i) {
    by_metric.push_back(uint64_t{columns[i].metric} << 32 | i);
  }
  SortNumbers(by_metric);
  for (size_t i = 1; i < by_metric.size(); ++i) {
    if (by_metric[i - 1] >> 32 != by_metric[i] >> 32) continue;
    columns[static_cast<uint32_t>(by_metric[i - 1])].metric = Column::kOverridden;
  }
}

}  // namespace

RowTable::RowTable()
    : arena_(std::make_shared<Arena>()),
      index_(std::make_shared<TableIndex>()),
      rows_(0, ByLabels{&arrays_}, ByLabels{&arrays_}) {}

std::shared_ptr<const TableView> RowTable::View() {
  if (!view_) {
    view_ = std::make_shared<const TableView>(TableView{
        {arrays_.labels, arrays_.metrics, arrays_.shapes, arrays_.row_ends, arrays_.row_labels},
        arena_,
        index_});
  }
  return view_;
}

size_t RowTable::memory_bytes() const {
  const size_t number_slots =
      label_numbers_.capacity() + metric_numbers_.capacity() + shape_numbers_.capacity();
  return content_bytes() + number_slots * (sizeof(Numbers::value_type) + 1) +
         rows_.capacity() * (sizeof(uint32_t) + 1) + index_->memory_bytes();
}

uint32_t RowTable::InternLabel(const Label& label) {
  const auto [entry, added] = label_numbers_.try_emplace(label.fingerprint, arrays_.labels.size());
  if (added) {
    Label copy = label;
    copy.name = arena_->Copy(label.name);
    copy.value = arena_->Copy(label.value);
    arrays_.labels.Append(copy);
    view_.reset();
  }
  return entry->second;
}

uint32_t RowTable::InternRow(std::span<const uint32_t> labels) {
  return *rows_.lazy_emplace(labels, [&](const auto& emplace) {
    for (const uint32_t label : labels) arrays_.row_labels.Append(label);
    emplace(static_cast<uint32_t>(arrays_.row_ends.Append(arrays_.row_labels.size())));
    view_.reset();
  });
}

uint32_t RowTable::InternMetric(uint32_t measurement_label, std::string_view field) {
  const Label& measurement = arrays_.labels[measurement_label];
  const auto [entry, added] = metric_numbers_.try_emplace(
      FingerprintOf(measurement.fingerprint, field), arrays_.metrics.size());
  if (added) {
    const std::string_view stored_field = field.empty() ? field : arena_->Copy(field);
    const Label name(kNameLabel, arena_->Copy(MetricName(measurement.value,
                                                         field.empty() ? kValueField : field)));
    arrays_.metrics.Append(
        {{name, measurement.value, stored_field}, measurement_label, !field.empty()});
    view_.reset();
  }
  return entry->second;
}

uint32_t RowTable::InternShape(std::span<const Column> columns) {
  Buffer<uint64_t> key;
  for (const Column& column : columns) {
    key.push_back(uint64_t{column.metric} << 8 | static_cast<uint8_t>(column.type));
  }
  const auto [entry, added] =
      shape_numbers_.try_emplace(FingerprintOfArray<uint64_t>(key), arrays_.shapes.size());
  if (added) {
    const std::span copy(arena_->Allocate<Column>(columns.size()), columns.size());
    std::ranges::copy(columns, copy.begin());
    MarkOverridden(copy);
    arrays_.shapes.Append({copy, std::ranges::any_of(copy, IsPooled, &Column::type)});
    view_.reset();
  }
  return entry->second;
}

}  // namespace varve::engine
