#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "engine/aggregate/record.h"
#include "engine/head/table_view.h"

namespace varve::engine {

// Finds the samples of a write that an aggregate's stored steps read. It remembers the times at
// which nothing is left to mark, so that a point costs one comparison unless it is the first to
// come late there. Not thread-safe.
class WriteWatcher {
 public:
  class Steps {
   public:
    virtual ~Steps() = default;
    // The times around `time` that no unmarked step reads through `reach`. Empty if one reads it.
    virtual TimeRange Unread(size_t aggregate, const Reach& reach, Timestamp time) const = 0;
    virtual void Mark(size_t aggregate, const Reach& reach, Timestamp time) = 0;
  };

  WriteWatcher() = default;
  // The aggregates of the records must outlive it.
  explicit WriteWatcher(std::span<const AggregateRecord> configured);

  void Scan(const TableView& table, const Entries& entries, Steps& steps);
  // To be called when a step of the aggregate is no longer marked.
  void Forget(size_t aggregate);

 private:
  struct Watch {
    size_t aggregate;
    const Aggregate::Input* input;
    TimeRange unread = TimeRange::Empty();
    // Spares asking again for each series of one time, while none is among the input's.
    std::optional<Timestamp> known_read;
  };
  struct ShapeMemo {
    TimeRange unread;  // By the inputs of all its columns.
    uint64_t epoch = 0;
  };

  // Returns the times around the point's at which its shape has nothing to mark.
  TimeRange Examine(const TableView& table, const Shape& shape, uint32_t row, Timestamp time,
                    Steps& steps);
  // Those whose selectors accept its name.
  std::span<const size_t> WatchesOf(const TableView& table, uint32_t metric);

  std::vector<Watch> watches_;  // By aggregate.
  std::map<std::string_view, std::vector<size_t>> by_listed_name_;
  std::vector<size_t> without_name_list_;

  std::weak_ptr<TableIndex> table_;  // Stands for the table that the next two are about.
  std::vector<std::optional<std::vector<size_t>>> by_metric_;
  std::vector<ShapeMemo> shapes_;
  uint64_t epoch_ = 1;
};

}  // namespace varve::engine
