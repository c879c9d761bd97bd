#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "engine/base/append_only_array.h"
#include "engine/base/arena.h"
#include "engine/read/source.h"

namespace varve::engine {

class TableIndex;

// One value of a point: which series of its row it belongs to, and its type.
struct Column {
  // The metric of a value that a later one of the same point overrides.
  static constexpr uint32_t kOverridden = UINT32_MAX;

  uint32_t metric;
  ValueType type;
};

// The columns of a point, in the order written. No metric repeats.
struct Shape {
  std::span<const Column> columns;
  bool has_pooled;  // Whether the type of any is.
};

// The rows, labels, metrics and shapes of a RowTable, each named by its index. `Array` is the
// growing kind in the table itself, and a fixed prefix in a view.
template <template <typename> class Array>
struct TableArrays {
  Array<Label> labels;
  Array<StoredMetric> metrics;
  Array<Shape> shapes;
  Array<uint32_t> row_ends;  // Where each row's labels end in `row_labels`.
  Array<uint32_t> row_labels;

  uint32_t row_count() const { return row_ends.size(); }
  size_t memory_bytes() const {
    return labels.span().size_bytes() + metrics.span().size_bytes() + shapes.span().size_bytes() +
           row_ends.span().size_bytes() + row_labels.span().size_bytes();
  }

  // The measurement, then the tags in order of their names.
  std::span<const uint32_t> LabelsOf(uint32_t row) const {
    const uint32_t begin = row == 0 ? 0 : row_ends[row - 1];
    return row_labels.span().subspan(begin, row_ends[row] - begin);
  }
  Tags TagsOf(uint32_t row) const { return {labels.span().data(), LabelsOf(row).subspan(1)}; }
};

// A RowTable as it stood at one moment. Immutable, so it is read with no lock.
struct TableView : TableArrays<ArrayPrefix> {
  std::shared_ptr<const Arena> arena;
  std::shared_ptr<TableIndex> index;  // Shared by all views of one table.
};

// Points in terms of a RowTable: what the log stores and the head takes in.
struct Entries {
  // One of each for a point. They are words so that the block codecs take them as they are.
  Buffer<Word> rows;
  Buffer<Word> shapes;
  Buffer<Timestamp> times;

  std::span<const Word> words;  // For each point in turn, one for each column of its shape.
  std::string_view text_pool;

  size_t size() const { return rows.size(); }
  void Add(uint32_t row, uint32_t shape, Timestamp time) {
    rows.push_back(row);
    shapes.push_back(shape);
    times.push_back(time);
  }
};

}  // namespace varve::engine
