#include "engine/read/label_keeper.h"

#include <absl/container/flat_hash_map.h>

namespace varve::engine {

void LabelKeeper::Keep(const std::shared_ptr<const Source>& source, std::span<Series> series,
                       Hits& hits) {
  if (series.empty()) return hits.Unpin();
  const bool is_new = source.get() != last_pinned_;
  const size_t bytes = hits.pinned_bytes + (is_new ? source->index_bytes() : 0);
  if (bytes <= max_pinned_bytes_ - pinned_bytes_) {
    if (is_new) pins_.push_back(source);
    last_pinned_ = source.get();
    pins_.insert(pins_.end(), hits.pins.begin(), hits.pins.end());
    pinned_bytes_ += bytes;
  } else {
    Copy(*source, series);
  }
  hits.Unpin();
}

// The series get a dictionary of their own, with each of their labels once.
void LabelKeeper::Copy(const Source& source, std::span<Series> series) {
  absl::flat_hash_map<uint32_t, uint32_t> places;
  absl::flat_hash_map<const Metric*, const Metric*> metrics;
  std::span<const uint32_t> row;
  std::span<uint32_t> copied_row;
  for (Series& one : series) {
    const Metric*& metric = metrics[one.metric];
    if (metric == nullptr) metric = CopyOf(MetricOf(one));
    one.metric = metric;
    if (one.tags.ids().data() != row.data()) {
      row = one.tags.ids();
      // With a spare, so that even rows without tags differ in address.
      copied_row = {copies_.Allocate<uint32_t>(row.size() + 1), row.size()};
      for (size_t i = 0; i < row.size(); ++i) {
        copied_row[i] = places.try_emplace(row[i], places.size()).first->second;
      }
    }
    one.tags = {nullptr, copied_row};
  }

  auto* const dictionary = copies_.Allocate<Label>(places.size());
  const std::span<const Label> labels = source.labels();
  for (const auto& [label, place] : places) {
    std::construct_at(dictionary + place, CopyOf(labels[label]));
  }
  for (Series& one : series) one.tags = {dictionary, one.tags.ids()};
}

Label LabelKeeper::CopyOf(Label label) {
  label.name = copies_.Copy(label.name);
  label.value = copies_.Copy(label.value);
  return label;
}

const StoredMetric* LabelKeeper::CopyOf(StoredMetric metric) {
  metric.name.value = copies_.Copy(metric.name.value);
  metric.measurement = metric.name.value.substr(0, metric.measurement.size());
  metric.field = copies_.Copy(metric.field);
  return std::construct_at(copies_.Allocate<StoredMetric>(1), metric);
}

}  // namespace varve::engine
