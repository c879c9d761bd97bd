#include "engine/aggregate/write_watcher.h"

#include <algorithm>

#include "engine/aggregate/roster.h"

namespace varve::engine {

WriteWatcher::WriteWatcher(std::span<const AggregateRecord> configured) {
  for (size_t aggregate = 0; aggregate < configured.size(); ++aggregate) {
    for (const Aggregate::Input& input : configured[aggregate].aggregate->inputs) {
      if (const Matcher* list = NameListOf(input.selector)) {
        for (const auto& name : *list->literals()) by_listed_name_[name].push_back(watches_.size());
      } else {
        without_name_list_.push_back(watches_.size());
      }
      watches_.push_back({aggregate, &input});
    }
  }
}

void WriteWatcher::Scan(const TableView& table, const Entries& entries, Steps& steps) {
  if (watches_.empty()) return;
  if (table_.lock() != table.index) {
    table_ = table.index;
    by_metric_.clear();
    shapes_.clear();
  }
  by_metric_.resize(std::max(by_metric_.size(), table.metrics.size()));
  shapes_.resize(std::max(shapes_.size(), table.shapes.size()));
  for (size_t i = 0; i < entries.size(); ++i) {
    const Word shape = entries.shapes[i];
    const Timestamp time = entries.times[i];
    ShapeMemo& memo = shapes_[shape];
    if (memo.epoch == epoch_ && memo.unread.Contains(time)) [[likely]] {
      continue;
    }
    memo = {Examine(table, table.shapes[shape], entries.rows[i], time, steps), epoch_};
  }
}

void WriteWatcher::Forget(size_t aggregate) {
  ++epoch_;
  for (Watch& watch : std::ranges::equal_range(watches_, aggregate, {}, &Watch::aggregate)) {
    watch.unread = TimeRange::Empty();
  }
}

TimeRange WriteWatcher::Examine(const TableView& table, const Shape& shape, uint32_t row,
                                Timestamp time, Steps& steps) {
  TimeRange unread;
  for (const Column& column : shape.columns) {
    if (column.metric == Column::kOverridden) continue;
    for (const size_t index : WatchesOf(table, column.metric)) {
      Watch& watch = watches_[index];
      const auto& [selector, reach, text] = *watch.input;
      if (!watch.unread.Contains(time) && std::exchange(watch.known_read, time) != time) {
        watch.unread = steps.Unread(watch.aggregate, reach, time);
      }
      if (!watch.unread.Contains(time) &&
          Satisfies(selector, table.metrics[column.metric], table.TagsOf(row))) {
        steps.Mark(watch.aggregate, reach, time);
        watch.unread = steps.Unread(watch.aggregate, reach, time);
      }
      if (watch.unread.Contains(time)) watch.known_read.reset();
      unread = unread.Within(watch.unread);
    }
  }
  return unread;
}

std::span<const size_t> WriteWatcher::WatchesOf(const TableView& table, uint32_t metric) {
  std::optional<std::vector<size_t>>& known = by_metric_[metric];
  if (known) return *known;
  const std::string_view name = table.metrics[metric].name.value;
  const auto listed = by_listed_name_.find(name);
  known = listed == by_listed_name_.end() ? std::vector<size_t>() : listed->second;
  std::ranges::copy_if(without_name_list_, std::back_inserter(*known), [&](size_t index) {
    return AcceptsName(watches_[index].input->selector, name);
  });
  return *known;
}

}  // namespace varve::engine
