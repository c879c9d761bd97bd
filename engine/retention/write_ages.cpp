#include "engine/retention/write_ages.h"

#include <algorithm>

namespace varve::engine {

WriteAges WriteAges::Of(std::span<const Policy> policies, Timestamp now, const TableView& table,
                        const Entries& entries) {
  WriteAges ages;
  int64_t shortest_ns = kForever;
  for (const Policy& policy : policies) shortest_ns = std::min(shortest_ns, policy.raw_ns);
  if (shortest_ns == kForever) return ages;

  std::vector<int64_t> last_cells(policies.size() + 1, INT64_MIN);
  const auto touch = [&](size_t policy, Timestamp time) {
    const int64_t cell = time >> kCellBits;
    if (std::exchange(last_cells[std::min(policy, policies.size())], cell) == cell) return;
    ages.cells.push_back({policy, cell});
  };
  for (size_t i = 0; i < entries.size(); ++i) {
    const WideTime age = WideTime{now} - entries.times[i];
    if (age < shortest_ns) {
      touch(kAnyPolicy, entries.times[i]);
      continue;
    }
    const Tags tags = table.TagsOf(entries.rows[i]);
    for (const Column& column : table.shapes[entries.shapes[i]].columns) {
      if (column.metric == Column::kOverridden) continue;
      const Metric& metric = table.metrics[column.metric];
      const size_t policy = PolicyOf(policies, metric, tags);
      if (policy == policies.size()) continue;
      touch(policy, entries.times[i]);
      const int64_t kept_ns = policies[policy].longest_ns();
      if (kept_ns == kForever || age <= kept_ns) continue;
      ages.overdue_example = metric.name.value;
      ++ages.overdue;
    }
  }
  return ages;
}

}  // namespace varve::engine
