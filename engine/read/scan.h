#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "engine/read/source.h"

namespace varve::engine {

// The series that satisfy a selector: those of these rows that have these metrics.
struct Match {
  RowSet rows;
  MetricMask metrics;
};
Result<Match> FindMatch(const Source& source, const Selector& selector);

// Finds the series of `source` that satisfy `selector`. They are appended to `hits` a batch at a
// time, and `after_batch` is called after each: it may use and clear them, or fail the scan.
Status Scan(const Source& source, const Selector& selector, std::optional<TimeRange> present_in,
            Hits& hits, const std::function<Status()>& after_batch);

// Whether a series that satisfies any selector has a sample in `range`.
Result<bool> HasAny(const Source& source, std::span<const Selector> selectors, TimeRange range);

// Which of a source's labels and metrics belong to certain series.
struct Usage {
  std::vector<bool> labels;
  std::vector<bool> metrics;
};

// For the series that have a sample in `range` and satisfy any selector; with none, for them all.
// If set, `is_enough` is told of each label and metric name found, and may end the search.
Result<Usage> FindUsage(const Source& source, std::span<const Selector> selectors, TimeRange range,
                        const std::function<bool(const Label&)>& is_enough = nullptr);

}  // namespace varve::engine
