#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "engine/snapshot.h"

namespace varve::server {

// Which names and labels make a set of series large.
struct LabelCensus {
  struct Entry {
    std::string name;
    uint64_t value;
  };
  // The highest values first, and ties by name.
  using Ranking = std::vector<Entry>;

  // Each ranking has at most `limit` entries.
  static LabelCensus Of(std::span<const engine::Series> series, size_t limit);

  size_t label_pairs = 0;
  Ranking series_by_metric;
  Ranking series_by_pair;  // Named "label=value".
  Ranking values_by_label;
  Ranking bytes_by_label;  // Of its name and value, summed over the series.
};

}  // namespace varve::server
