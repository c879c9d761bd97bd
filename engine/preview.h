#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "engine/base/time.h"

namespace varve::engine {

// What falls under one policy, and what will become of it. Bytes are shares of files, so estimates.
struct PolicyPreview {
  static constexpr size_t kMaxMetricsListed = 100;

  struct MetricCount {
    std::string name;
    uint64_t series;
  };

  struct Level {
    int64_t every_ns = 0;  // 0 for data that no tier has taken yet.
    uint64_t bytes = 0;
    TimeRange time_range = TimeRange::Empty();
    // What stays as samples within a tier: strings, sparse series, staleness markers, and late
    // samples that cannot be told from repeats. The bytes are a part of `bytes`.
    uint64_t raw_series = 0;
    uint64_t raw_bytes = 0;
  };

  // At the time `at`, about `bytes` of data up to the time `through` leave their level.
  struct Event {
    Timestamp at;
    Timestamp through;
    uint64_t bytes;
  };

  uint64_t series = 0;
  std::vector<MetricCount> metrics;  // Those with the most series first.
  std::vector<Level> levels;         // Those that hold something, finest first.
  std::optional<Event> next_downsampling;
  std::optional<Event> next_expiry;
};

struct Preview {
  Timestamp now = 0;
  // Nothing is downsampled or expires before this, after a start, a change of policy or a leap of
  // the clock. It is `now` if there is no such wait.
  Timestamp held_until = 0;
  // There were too many series to tell all apart, so their counts come from a sample.
  bool series_are_estimates = false;
  // One for each policy, and a last one for the series that match none.
  std::vector<PolicyPreview> policies;
};

}  // namespace varve::engine
