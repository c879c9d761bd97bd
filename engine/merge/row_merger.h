#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "engine/chunk/row_group.h"
#include "engine/merge/merged_dictionary.h"

namespace varve::engine {

// A row group whose samples are still in the sources.
struct GroupPlan {
  RowGroup rows;  // It has one entry for each series, with no timeline or column.
  Buffer<Part> parts;
  Buffer<uint32_t> part_ends;  // For each series.

  std::span<const Part> PartsOf(size_t series) const {
    return {parts.data() + (series == 0 ? 0 : part_ends[series - 1]),
            parts.data() + part_ends[series]};
  }
};

// Walks the rows of several sources together, in label order, and deals them out in groups.
class RowMerger {
 public:
  RowMerger(const Sources& sources, const MergedDictionary& dictionary);
  ~RowMerger();

  // Replaces `plan`, which gets no rows once all have been dealt out.
  Status Next(GroupPlan& plan);

 private:
  class Cursor;

  // Returns the weight of the row's parts.
  size_t AddRow(GroupPlan& plan);

  std::vector<Cursor> cursors_;
  std::vector<Cursor*> on_row_;  // Those that stand at the least row.
};

}  // namespace varve::engine
