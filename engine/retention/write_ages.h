#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "engine/head/table_view.h"
#include "engine/model/policy.h"

namespace varve::engine {

// How the times of one write stand to the policies.
struct WriteAges {
  // Times are told apart by cells of 4.6 minutes.
  static constexpr int kCellBits = 38;
  // Stands for all policies where a time is so recent that none is due yet, which saves matching.
  static constexpr size_t kAnyPolicy = SIZE_MAX;

  struct Cell {
    size_t policy;
    int64_t number;
  };

  static WriteAges Of(std::span<const Policy> policies, Timestamp now, const TableView& table,
                      const Entries& entries);

  std::vector<Cell> cells;  // Those that it wrote in. Some may repeat.
  bool everywhere = false;  // Counts as a write at every time, for every policy.
  uint64_t overdue = 0;     // Samples older than all that their policy keeps.
  std::string_view overdue_example;
};

}  // namespace varve::engine
