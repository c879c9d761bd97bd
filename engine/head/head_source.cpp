#include "engine/head/head_source.h"

#include <algorithm>

#include "engine/head/head_reader.h"
#include "engine/head/table_index.h"
#include "engine/index/sort.h"

namespace varve::engine {
namespace {

bool HasPointIn(const Page& page, TimeRange range) {
  return std::ranges::any_of(page.times(), [&](Timestamp time) { return range.Contains(time); });
}

bool HasPointInChain(const Page& newest, TimeRange range) {
  for (const Page* page = &newest; page->memory != nullptr; page = &page->previous()) {
    if (HasPointIn(*page, range)) return true;
  }
  return false;
}

class HeadSource final : public Source {
 public:
  explicit HeadSource(std::shared_ptr<const HeadView> head)
      : head_(std::move(head)), table_(*head_->table) {}

  uint32_t row_count() const override { return table_.row_count(); }
  std::span<const Label> labels() const override { return table_.labels.span(); }
  std::span<const StoredMetric> metrics() const override { return table_.metrics.span(); }

  TimeRange time_range() const override { return head_->time_range; }
  int64_t bucket_unit_ns() const override { return 0; }

  // The table also holds what earlier heads and refused points brought.
  bool AllPresentIn(TimeRange) const override { return false; }
  std::optional<Texts> ListPresent(std::optional<std::string_view> name,
                                   TimeRange range) const override;

  double EstimateSamplesPerSeries(TimeRange range) const override {
    return ShareCovered(head_->time_range, range) * head_->samples / head_->series;
  }

  Result<RowSet> RowsWithTag(const Matcher& matcher, bool fits) const override {
    return table_.index->RowsWithTag(table_, matcher, fits);
  }
  Result<RowSet> RowsWithMeasurement(std::span<const uint32_t> labels) const override {
    return table_.index->RowsWithLabel(table_, labels);
  }
  std::vector<uint32_t> MetricsNamed(const Matcher& matcher) const override {
    return table_.index->MetricsNamed(table_, matcher);
  }

  void SortRows(Buffer<uint32_t>& rows, std::span<const uint32_t> label_rank) const override;
  Status Collect(std::span<const uint32_t> rows, const MetricMask& wanted,
                 std::optional<TimeRange> present_in, Hits& hits) const override;

  std::unique_ptr<PartReader> NewReader() const override {
    return std::make_unique<HeadReader>(*head_);
  }

 private:
  // Null if the row has no samples here, or came later.
  const Page* NewestPage(uint32_t row) const {
    return row < row_count() ? head_->NewestPage(row) : nullptr;
  }
  // True only if each row that has samples here has one in `range`.
  bool HasEachRowIn(TimeRange range) const {
    return range.Contains({head_->time_range.first, head_->latest_start});
  }
  Texts MetricsPresent(TimeRange range) const;

  const std::shared_ptr<const HeadView> head_;
  const TableView& table_;
};

std::optional<Texts> HeadSource::ListPresent(std::optional<std::string_view> name,
                                             TimeRange range) const {
  if (name == kNameLabel) return MetricsPresent(range);
  const bool holds_all = HasEachRowIn(range);
  Texts texts = table_.index->TagsOfRows(table_, name, [&](uint32_t row) {
    const Page* newest = NewestPage(row);
    return newest != nullptr && (holds_all || HasPointInChain(*newest, range));
  });
  if (!name && !texts.empty()) texts.push_back(kNameLabel);
  return texts;
}

// Goes through the rows of each measurement only until it has seen all of its metrics.
Texts HeadSource::MetricsPresent(TimeRange range) const {
  std::map<uint32_t, size_t> unseen_by_measurement;
  for (const StoredMetric& metric : metrics()) ++unseen_by_measurement[metric.measurement_label];
  std::vector<bool> seen(metrics().size());
  Texts names;
  for (auto& [measurement, unseen] : unseen_by_measurement) {
    table_.index->AnyRowWith(table_, measurement, [&](uint32_t row) {
      for (const Page* page = NewestPage(row); page && page->memory; page = &page->previous()) {
        if (!HasPointIn(*page, range)) continue;
        for (const auto [metric, type] : table_.shapes[page->shape].columns) {
          if (metric == Column::kOverridden || seen[metric]) continue;
          seen[metric] = true;
          names.push_back(metrics()[metric].name.value);
          --unseen;
        }
        if (page->one_shape) break;
      }
      return unseen == 0;
    });
  }
  return names;
}

// Sorts by the first label, then each run of equals by the second, and so on. Each pass sorts plain
// numbers, a label's rank above its row, which is many times faster than comparing rows.
void HeadSource::SortRows(Buffer<uint32_t>& rows, std::span<const uint32_t> label_rank) const {
  Buffer<uint64_t> keys;
  for (const uint32_t row : rows) {
    if (head_->NewestPage(row) != nullptr) keys.push_back(row);
  }
  std::vector<std::pair<std::span<uint64_t>, size_t>> unsorted = {{keys, 0}};
  while (!unsorted.empty()) {
    const auto [run, depth] = unsorted.back();
    unsorted.pop_back();
    for (uint64_t& key : run) {
      const auto row = static_cast<uint32_t>(key);
      const std::span<const uint32_t> labels = table_.LabelsOf(row);
      key = uint64_t{depth < labels.size() ? label_rank[labels[depth]] + 1 : 0} << 32 | row;
    }
    SortNumbers(run);
    for (size_t begin = 0, end = 0; begin < run.size(); begin = end) {
      while (end < run.size() && run[end] >> 32 == run[begin] >> 32) ++end;
      const bool have_ended = run[begin] >> 32 == 0;
      if (end - begin > 1 && !have_ended)
        unsorted.emplace_back(run.subspan(begin, end - begin), depth + 1);
    }
  }
  rows.resize(keys.size());
  std::ranges::copy(keys, rows.begin());
}

Status HeadSource::Collect(std::span<const uint32_t> rows, const MetricMask& wanted,
                           std::optional<TimeRange> present_in, Hits& hits) const {
  if (present_in && present_in->Contains(head_->time_range)) present_in.reset();
  const bool checks_rows = present_in && !HasEachRowIn(*present_in);
  std::optional<RowColumns> columns;
  for (const uint32_t row : rows) {
    const Page* newest = head_->NewestPage(row);
    if (newest == nullptr) continue;
    // Rows come in label order when sealed, which is no order of memory.
    __builtin_prefetch(table_.LabelsOf(row).data());
    const auto is_wanted = [&](uint32_t metric) { return wanted.empty() || wanted[metric]; };
    const auto add = [&](uint32_t metric, size_t column, const auto& has_type) {
      hits.series.push_back({&table_.metrics[metric], table_.TagsOf(row),
                             has_type(ValueType::kString), has_type(ValueType::kHistogram)});
      hits.parts.push_back(
          {.times = row, .values = column << 32 | metric, .size = newest->capacity * 4U});
    };

    if (newest->one_shape) {
      if (checks_rows && !HasPointInChain(*newest, *present_in)) continue;
      const std::span<const Column> shape = table_.shapes[newest->shape].columns;
      for (size_t column = 0; column < shape.size(); ++column) {
        const auto [metric, type] = shape[column];
        if (metric == Column::kOverridden || !is_wanted(metric)) continue;
        add(metric, column, [&](ValueType asked) { return type == asked; });
      }
      continue;
    }

    if (!columns) columns.emplace(*head_);
    columns->Load(*newest, present_in.value_or(TimeRange()));
    for (const uint32_t metric : columns->metrics()) {
      if (!is_wanted(metric)) continue;
      const std::span<const RowColumns::Cell> cells = columns->CellsOf(metric);
      const auto is_present = [&](const auto& cell) { return HasPointIn(*cell.page, *present_in); };
      if (present_in && std::ranges::none_of(cells, is_present)) continue;
      add(metric, 0, [&](ValueType asked) {
        return std::ranges::contains(cells, asked, &RowColumns::Cell::type);
      });
    }
  }
  return {};
}

}  // namespace

std::shared_ptr<const Source> OpenSource(std::shared_ptr<const HeadView> head) {
  return std::make_shared<const HeadSource>(std::move(head));
}

}  // namespace varve::engine
