#include "engine/retention/overdue_watch.h"

#include <fmt/format.h>

#include <algorithm>

#include "engine/base/logging.h"

namespace varve::engine {

void OverdueWatch::NoteWrite(std::span<const Policy> policies, const TableView& table,
                             const Entries& entries) {
  const Timestamp now = clock_.Now();
  const auto is_overdue = [now](Timestamp time, int64_t kept_ns) {
    return kept_ns != kForever && WideTime{now} - time > kept_ns;
  };
  int64_t shortest_ns = kForever;
  for (const Policy& policy : policies) shortest_ns = std::min(shortest_ns, policy.longest_ns());

  uint64_t count = 0;
  std::string_view example;
  for (size_t i = 0; shortest_ns != kForever && i < entries.size(); ++i) {
    if (!is_overdue(entries.times[i], shortest_ns)) continue;
    for (const Column& column : table.shapes[entries.shapes[i]].columns) {
      if (column.metric == Column::kOverridden) continue;
      const Metric& metric = table.metrics[column.metric];
      const size_t policy = PolicyOf(policies, metric, table.TagsOf(entries.rows[i]));
      if (policy == policies.size()) continue;
      if (!is_overdue(entries.times[i], policies[policy].longest_ns())) continue;
      example = metric.name.value;
      ++count;
    }
  }
  if (count == 0) return;

  samples_ += count;
  const int64_t uptime = clock_.Uptime();
  int64_t next = next_warning_uptime_;
  if (uptime >= next &&
      next_warning_uptime_.compare_exchange_strong(next, uptime + 60 * kNanosPerSecond)) {
    Log(Severity::kWarning,
        "{} samples, such as of {:?}, are older than all that their policy keeps: they were "
        "stored, "
        "and will expire in about an hour",
        count, example);
  }
}

}  // namespace varve::engine
