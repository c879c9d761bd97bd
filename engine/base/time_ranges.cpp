#include "engine/base/time_ranges.h"

#include <functional>

namespace varve {

TimeRanges TimeRanges::Of(std::vector<TimeRange> ranges) {
  std::ranges::sort(ranges, {}, &TimeRange::first);
  TimeRanges set;
  for (const TimeRange& range : ranges) set.Add(range);
  return set;
}

void TimeRanges::Add(TimeRange range) {
  if (range.empty()) return;
  const std::span<const TimeRange> touching =
      Overlapping({Saturate(WideTime{range.first} - 1), Saturate(WideTime{range.last} + 1)});
  const auto first = ranges_.begin() + (touching.data() - ranges_.data());
  if (touching.empty()) {
    ranges_.insert(first, range);
    return;
  }
  range.Include({touching.front().first, touching.back().last});
  *first = range;
  ranges_.erase(first + 1, first + std::ssize(touching));
}

void TimeRanges::Remove(TimeRange range) {
  const std::span<const TimeRange> cut = Overlapping(range);
  if (cut.empty()) return;
  const TimeRange whole{cut.front().first, cut.back().last};
  auto place = ranges_.begin() + (cut.data() - ranges_.data());
  place = ranges_.erase(place, place + std::ssize(cut));
  if (range.last < whole.last) place = ranges_.insert(place, {range.last + 1, whole.last});
  if (whole.first < range.first) ranges_.insert(place, {whole.first, range.first - 1});
}

TimeRanges TimeRanges::Complement() const {
  TimeRanges rest;
  WideTime next = kMinTimestamp;
  for (const TimeRange& range : ranges_) {
    if (next < range.first) rest.ranges_.push_back({Saturate(next), range.first - 1});
    next = WideTime{range.last} + 1;
  }
  if (next <= kMaxTimestamp) rest.ranges_.push_back({Saturate(next), kMaxTimestamp});
  return rest;
}

TimeRanges TimeRanges::With(const TimeRanges& other) const {
  std::vector<TimeRange> both = ranges_;
  both.insert(both.end(), other.begin(), other.end());
  return Of(std::move(both));
}

TimeRanges TimeRanges::Within(TimeRange range) const {
  TimeRanges part;
  for (const TimeRange& own : Overlapping(range)) part.ranges_.push_back(own.Within(range));
  return part;
}

TimeRanges TimeRanges::Coarsened(size_t count) const {
  if (size() <= count) return *this;
  std::vector<TimeRange> gaps = Complement().Within(Hull()).ranges_;
  std::ranges::stable_sort(gaps, std::greater(),
                           [](TimeRange gap) { return WideTime{gap.last} - gap.first; });
  gaps.resize(count - 1);
  return AllBut(std::move(gaps)).Within(Hull());
}

}  // namespace varve
