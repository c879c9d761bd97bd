#include "engine/head/table_index.h"

#include <algorithm>
#include <mutex>
#include <numeric>

#include "engine/index/sorted_values.h"

namespace varve::engine {
namespace {

// Merges `added` into `sorted`. It searches for each one's place, so a few new values cost a few
// comparisons however many there are already.
template <typename ValueOf>
void InsertSorted(std::vector<uint32_t> added, std::vector<uint32_t>& sorted, ValueOf value_of) {
  std::ranges::sort(added, {}, value_of);
  sorted.resize(sorted.size() + added.size());
  auto unplaced_end = sorted.end() - added.size();
  auto placed_begin = sorted.end();
  for (const uint32_t id : std::views::reverse(added)) {
    const auto place =
        std::ranges::upper_bound(sorted.begin(), unplaced_end, value_of(id), {}, value_of);
    placed_begin = std::move_backward(place, unplaced_end, placed_begin);
    *--placed_begin = id;
    unplaced_end = place;
  }
}

auto LabelValueIn(const TableArrays<ArrayPrefix>& table) {
  return [&table](uint32_t label) { return table.labels[label].value; };
}

auto MetricNameIn(const TableArrays<ArrayPrefix>& table) {
  return [&table](uint32_t metric) { return table.metrics[metric].name.value; };
}

}  // namespace

RowSet TableIndex::RowsWithTag(const TableView& view, const Matcher& matcher, bool fits) {
  const auto lock = Cover(view);
  RowUnion rows;
  if (const auto labels = labels_by_name_.find(matcher.name()); labels != labels_by_name_.end()) {
    ForEachValue(matcher, fits, labels->second, LabelValueIn(indexed_),
                 [&](uint32_t label) { rows.Add(postings_[label]); });
  }
  return std::move(rows).Finish();
}

RowSet TableIndex::RowsWithLabel(const TableView& view, std::span<const uint32_t> labels) {
  const auto lock = Cover(view);
  RowUnion rows;
  for (const uint32_t label : labels) rows.Add(postings_[label]);
  return std::move(rows).Finish();
}

std::vector<uint32_t> TableIndex::MetricsNamed(const TableView& view, const Matcher& matcher) {
  const auto lock = Cover(view);
  std::vector<uint32_t> metrics;
  ForEachValue(matcher, !matcher.negated(), metrics_by_name_, MetricNameIn(indexed_),
               [&](uint32_t metric) {
                 if (metric < view.metrics.size()) metrics.push_back(metric);
               });
  return metrics;
}

Texts TableIndex::TagsOfRows(const TableView& view, std::optional<std::string_view> name,
                             const std::function<bool(uint32_t)>& is_present) {
  const auto lock = Cover(view);
  const auto is_used = [&](uint32_t label) { return postings_[label].AnyRow(is_present); };
  Texts texts;
  if (!name) {
    for (const auto& [each, labels] : labels_by_name_) {
      if (std::ranges::any_of(labels, is_used)) texts.push_back(each);
    }
  } else if (const auto labels = labels_by_name_.find(*name); labels != labels_by_name_.end()) {
    texts.reserve(labels->second.size());
    for (const uint32_t label : labels->second) {
      if (is_used(label)) texts.push_back(indexed_.labels[label].value);
    }
  }
  return texts;
}

bool TableIndex::AnyRowWith(const TableView& view, uint32_t label,
                            const std::function<bool(uint32_t)>& is_wanted) {
  const auto lock = Cover(view);
  return postings_[label].AnyRow(is_wanted);
}

std::shared_lock<std::shared_mutex> TableIndex::Cover(const TableView& view) {
  std::shared_lock reading(mutex_);
  if (Covers(view)) return reading;
  reading.unlock();
  if (const std::lock_guard writing(mutex_); !Covers(view)) CatchUp(view);
  reading.lock();
  return reading;
}

bool TableIndex::Covers(const TableView& view) const {
  return view.row_count() <= indexed_.row_count() && view.labels.size() <= indexed_.labels.size() &&
         view.metrics.size() <= indexed_.metrics.size();
}

void TableIndex::CatchUp(const TableView& view) {
  std::map<std::string_view, std::vector<uint32_t>> new_labels;
  for (uint32_t label = indexed_.labels.size(); label < view.labels.size(); ++label) {
    new_labels[view.labels[label].name].push_back(label);
  }
  for (auto& [name, labels] : new_labels) {
    InsertSorted(std::move(labels), labels_by_name_[name], LabelValueIn(view));
  }

  std::vector<uint32_t> new_metrics(view.metrics.size() - indexed_.metrics.size());
  std::iota(new_metrics.begin(), new_metrics.end(), indexed_.metrics.size());
  InsertSorted(std::move(new_metrics), metrics_by_name_, MetricNameIn(view));

  postings_.resize(view.labels.size());
  for (uint32_t row = indexed_.row_count(); row < view.row_count(); ++row) {
    for (const uint32_t label : view.LabelsOf(row)) postings_[label].Add(row);
  }

  indexed_ = static_cast<const TableArrays<ArrayPrefix>&>(view);
  constexpr size_t kBytesPerPosting = 2;
  memory_bytes_ = postings_.capacity() * (sizeof(PostingList) + sizeof(uint32_t)) +
                  view.row_labels.size() * kBytesPerPosting;
}

}  // namespace varve::engine
