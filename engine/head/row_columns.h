#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "engine/head/head.h"

namespace varve::engine {

// Sorts the pages of one row of a head by the series that they hold. Reusable; for one thread.
class RowColumns {
 public:
  // One column of one page.
  struct Cell {
    const Page* page;
    uint32_t column;
    ValueType type;
  };

  explicit RowColumns(const HeadView& head);

  // Takes the pages that may have points in `range`.
  void Load(const Page& newest, TimeRange range);

  // The metrics that those pages hold.
  std::span<const uint32_t> metrics() const { return metrics_; }
  // The cells of one metric, oldest first. Valid until the next call.
  std::span<const Cell> CellsOf(uint32_t metric);

 private:
  static constexpr uint32_t kNone = UINT32_MAX;

  struct Link {
    Cell cell;
    uint32_t next;
  };

  void Index(const Page& page);

  const std::span<const Shape> shapes_;
  std::vector<const Page*> pages_;  // Newest first.
  // In a row of one shape, the first page's links stand for every page's.
  bool one_shape_ = false;
  Buffer<Link> links_;
  std::vector<uint32_t> first_link_;  // By metric.
  Buffer<uint32_t> metrics_;
  Buffer<Cell> cells_;
};

}  // namespace varve::engine
