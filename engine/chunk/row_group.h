#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "compression/buffer.h"

namespace varve::engine {

// Some adjacent rows of a chunk: their labels, their series, and where those keep their samples.
// A query decodes only the groups that hold its rows.
struct RowGroup {
  static constexpr size_t kMaxRows = 1024;

  // The samples of a series, or its buckets. A series with both has two, in that order.
  struct Entry {
    uint64_t timeline;
    uint64_t column_offset;  // Not stored: the columns of a group lie end to end.
    uint32_t column_size;
    uint32_t metric : 29;
    bool has_text : 1;
    bool has_histograms : 1;
    bool holds_buckets : 1;
  };

  // Where a row's labels and series start.
  struct Bounds {
    uint32_t label;
    uint32_t series;
  };

  // What a group must agree with.
  struct Context {
    uint64_t columns_offset;
    size_t rows;
    size_t label_count;
    size_t metric_count;
    bool has_buckets;
  };

  RowGroup() { bounds.push_back({0, 0}); }

  size_t row_count() const { return bounds.size() - 1; }
  // The measurement, then the tags.
  std::span<const uint32_t> LabelsOf(size_t row) const {
    return {labels.data() + bounds[row].label, labels.data() + bounds[row + 1].label};
  }
  std::span<const Entry> SeriesOf(size_t row) const {
    return {series.data() + bounds[row].series, series.data() + bounds[row + 1].series};
  }
  size_t memory_bytes() const;

  // Makes a row of the labels and series added since the last one.
  void EndRow() { bounds.push_back({uint32_t(labels.size()), uint32_t(series.size())}); }
  void Clear();

  void Encode(Bytes& out) const;
  // Requires: empty. False if `bytes` are malformed.
  [[nodiscard]] bool Decode(std::string_view bytes, const Context& context);

  Buffer<Bounds> bounds;  // For each row, and for the end.
  Buffer<uint32_t> labels;
  Buffer<Entry> series;
};

}  // namespace varve::engine
