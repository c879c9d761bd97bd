#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "engine/base/time.h"

namespace varve {

// A set of times, as ranges that are sorted and apart.
class TimeRanges {
 public:
  TimeRanges() = default;
  explicit TimeRanges(TimeRange range) { Add(range); }

  // The ranges that these take may overlap, and come in any order.
  static TimeRanges Of(std::vector<TimeRange> ranges);
  static TimeRanges AllBut(std::vector<TimeRange> removed) {
    return Of(std::move(removed)).Complement();
  }

  bool empty() const { return ranges_.empty(); }
  size_t size() const { return ranges_.size(); }
  auto begin() const { return ranges_.begin(); }
  auto end() const { return ranges_.end(); }
  TimeRange back() const { return ranges_.back(); }
  TimeRange Hull() const {
    return empty() ? TimeRange::Empty() : TimeRange{ranges_[0].first, back().last};
  }
  bool operator==(const TimeRanges&) const = default;

  // The ranges that hold some of `range`, whole.
  std::span<const TimeRange> Overlapping(TimeRange range) const {
    if (range.empty()) return {};
    return {std::ranges::lower_bound(ranges_, range.first, {}, &TimeRange::last),
            std::ranges::upper_bound(ranges_, range.last, {}, &TimeRange::first)};
  }
  bool Overlaps(TimeRange range) const { return !Overlapping(range).empty(); }

  bool Contains(Timestamp time) const {
    const auto range = std::ranges::lower_bound(ranges_, time, {}, &TimeRange::last);
    return range != ranges_.end() && range->first <= time;
  }
  bool Contains(TimeRange range) const {
    const std::span<const TimeRange> holding = Overlapping(range);
    return holding.size() == 1 && holding[0].Contains(range);
  }

  void Add(TimeRange range);
  void Remove(TimeRange range);

  TimeRanges Complement() const;
  TimeRanges With(const TimeRanges& other) const;
  TimeRanges Without(const TimeRanges& other) const {
    return Complement().With(other).Complement();
  }
  TimeRanges Within(const TimeRanges& other) const { return Without(other.Complement()); }
  TimeRanges Within(TimeRange range) const;
  // With the shortest gaps closed, so that at most `count` ranges are left. Requires: count > 0.
  TimeRanges Coarsened(size_t count) const;

 private:
  std::vector<TimeRange> ranges_;
};

}  // namespace varve
