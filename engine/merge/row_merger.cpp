#include "engine/merge/row_merger.h"

#include <algorithm>
#include <numeric>

namespace varve::engine {
namespace {

// A group's index is decoded whole to find one row, so it stays small. The weight keeps groups of
// long series small too, so that they spread over threads and fit in memory.
constexpr size_t kMaxGroupSeries = 4096;
constexpr size_t kMaxGroupWeight = 256 << 10;

constexpr size_t kRowsPerFetch = 256;

}  // namespace

// Stands at one row of a source, and gives it in the merged dictionary's numbers.
class RowMerger::Cursor {
 public:
  struct Item {
    uint32_t metric;
    bool has_text;
    bool has_histograms;
    Part part;
  };

  Cursor(const Source& source, uint32_t number, const MergedDictionary& dictionary)
      : source_(source),
        number_(number),
        label_places_(dictionary.label_places[number]),
        metric_places_(dictionary.metric_places[number]),
        rows_(source.row_count()) {
    std::iota(rows_.begin(), rows_.end(), 0);
    source.SortRows(rows_, label_places_);
  }

  // Empty past the last row.
  std::span<const uint32_t> labels() const { return labels_; }
  // The row's series that are not yet taken, by metric.
  std::span<const Item> items() const { return std::span(items_).subspan(items_taken_); }
  void TakeItem() { ++items_taken_; }

  Status NextRow() {
    labels_.clear();
    items_.clear();
    items_taken_ = 0;
    while (hits_taken_ == hits_.series.size()) {
      if (rows_fetched_ == rows_.size()) return {};
      VARVE_TRY(Fetch());
    }
    const Series& first = hits_.series[hits_taken_];
    labels_.push_back(label_places_[MetricOf(first).measurement_label]);
    for (const uint32_t label : first.tags.ids()) labels_.push_back(label_places_[label]);

    const StoredMetric* metrics = source_.metrics().data();
    for (; hits_taken_ < hits_.series.size(); ++hits_taken_) {
      const Series& series = hits_.series[hits_taken_];
      if (series.tags.ids().data() != first.tags.ids().data()) break;
      items_.push_back({metric_places_[&MetricOf(series) - metrics], series.may_hold_text,
                        series.may_hold_histograms, hits_.parts[hits_taken_]});
      items_.back().part.source = number_;
    }
    if (!std::ranges::is_sorted(items_, {}, &Item::metric)) {
      std::ranges::sort(items_, {}, &Item::metric);
    }
    return {};
  }

 private:
  Status Fetch() {
    hits_.Clear();
    hits_taken_ = 0;
    const size_t count = std::min(kRowsPerFetch, rows_.size() - rows_fetched_);
    const size_t first = std::exchange(rows_fetched_, rows_fetched_ + count);
    return source_.Collect(std::span(rows_).subspan(first, count), {}, TimeRange(), hits_);
  }

  const Source& source_;
  const uint32_t number_;
  const std::span<const uint32_t> label_places_;
  const std::span<const uint32_t> metric_places_;
  Buffer<uint32_t> rows_;
  size_t rows_fetched_ = 0;
  Hits hits_;
  size_t hits_taken_ = 0;

  Buffer<uint32_t> labels_;
  Buffer<Item> items_;
  size_t items_taken_ = 0;
};

RowMerger::RowMerger(const Sources& sources, const MergedDictionary& dictionary) {
  cursors_.reserve(sources.size());
  for (uint32_t i = 0; i < sources.size(); ++i) {
    on_row_.push_back(&cursors_.emplace_back(*sources[i], i, dictionary));
  }
}

RowMerger::~RowMerger() = default;

Status RowMerger::Next(GroupPlan& plan) {
  plan.rows.Clear();
  plan.parts.clear();
  plan.part_ends.clear();
  for (size_t weight = 0; plan.rows.row_count() < RowGroup::kMaxRows &&
                          plan.rows.series.size() < kMaxGroupSeries && weight < kMaxGroupWeight;) {
    for (Cursor* cursor : on_row_) VARVE_TRY(cursor->NextRow());
    on_row_.clear();
    for (Cursor& cursor : cursors_) {
      const std::span<const uint32_t> labels = cursor.labels();
      if (labels.empty()) continue;
      const std::span<const uint32_t> least = on_row_.empty() ? labels : on_row_[0]->labels();
      const auto order = std::lexicographical_compare_three_way(labels.begin(), labels.end(),
                                                                least.begin(), least.end());
      if (std::is_lt(order)) on_row_.clear();
      if (std::is_lteq(order)) on_row_.push_back(&cursor);
    }
    if (on_row_.empty()) break;
    weight += AddRow(plan);
  }
  return {};
}

size_t RowMerger::AddRow(GroupPlan& plan) {
  size_t weight = 0;
  while (true) {
    uint32_t metric = UINT32_MAX;
    for (const Cursor* cursor : on_row_) {
      if (!cursor->items().empty()) metric = std::min(metric, cursor->items()[0].metric);
    }
    if (metric == UINT32_MAX) break;
    RowGroup::Entry entry{.metric = metric};
    for (Cursor* cursor : on_row_) {
      for (; !cursor->items().empty() && cursor->items()[0].metric == metric; cursor->TakeItem()) {
        const Cursor::Item& item = cursor->items()[0];
        entry.has_text |= item.has_text;
        entry.has_histograms |= item.has_histograms;
        weight += item.part.size;
        plan.parts.push_back(item.part);
      }
    }
    plan.rows.series.push_back(entry);
    plan.part_ends.push_back(plan.parts.size());
  }
  plan.rows.labels.Append(on_row_[0]->labels());
  plan.rows.EndRow();
  return weight;
}

}  // namespace varve::engine
