#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "engine/base/time.h"

namespace varve {

// A set of times, as ranges that are sorted and apart.
class TimeRanges {
 public:
  // All times that none of `removed` holds. They may overlap, and come in any order.
  static TimeRanges AllBut(std::vector<TimeRange> removed) {
    std::ranges::sort(removed, {}, &TimeRange::first);
    TimeRanges rest;
    WideTime next = kMinTimestamp;
    for (const TimeRange& range : removed) {
      if (range.empty()) continue;
      if (next < range.first) rest.ranges_.push_back({Saturate(next), range.first - 1});
      next = std::max(next, WideTime{range.last} + 1);
    }
    if (next <= kMaxTimestamp) rest.ranges_.push_back({Saturate(next), kMaxTimestamp});
    return rest;
  }

  // The ranges that hold some of `range`, whole.
  std::span<const TimeRange> Overlapping(TimeRange range) const {
    if (range.empty()) return {};
    return {std::ranges::lower_bound(ranges_, range.first, {}, &TimeRange::last),
            std::ranges::upper_bound(ranges_, range.last, {}, &TimeRange::first)};
  }

  bool Contains(Timestamp time) const {
    const auto range = std::ranges::lower_bound(ranges_, time, {}, &TimeRange::last);
    return range != ranges_.end() && range->first <= time;
  }

  bool Contains(TimeRange range) const {
    const std::span<const TimeRange> holding = Overlapping(range);
    return holding.size() == 1 && holding[0].Contains(range);
  }

 private:
  std::vector<TimeRange> ranges_;
};

}  // namespace varve
