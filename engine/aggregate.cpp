#include "engine/aggregate.h"

#include <algorithm>

namespace varve::engine {

void ReadAccount::Add(const ReadAccount& more) {
  raw_samples += more.raw_samples;
  tier_buckets += more.tier_buckets;
  failures.insert(failures.end(), more.failures.begin(), more.failures.end());
  for (const Steps& added : more.steps) {
    const auto known = std::ranges::find_if(steps, [&](const Steps& own) {
      return own.aggregate == added.aggregate && own.automatic == added.automatic;
    });
    if (known == steps.end()) {
      steps.push_back(added);
    } else {
      known->stored += added.stored;
      known->evaluated += added.evaluated;
    }
  }
}

StepGrid StepGrid::In(TimeRange range, int64_t stride_ns, Timestamp origin) {
  const auto past_step = [&](Timestamp time) {
    const WideTime rest = (WideTime{time} - origin) % stride_ns;
    return rest < 0 ? rest + stride_ns : rest;
  };
  const WideTime first = range.first + (stride_ns - past_step(range.first)) % stride_ns;
  if (first > range.last) return {0, stride_ns, 0};
  return {Saturate(first), stride_ns, static_cast<size_t>((range.last - first) / stride_ns) + 1};
}

Tags VisibleTags(Tags tags) {
  size_t count = tags.size();
  while (count > 0 && tags[count - 1].name.starts_with(kHiddenTagMark)) --count;
  return tags.First(count);
}

TimeRange Reach::TimesReadBy(TimeRange steps) const {
  if (steps.empty() || span.empty()) return TimeRange::Empty();
  if (pinned) return span;
  return {Saturate(WideTime{steps.first} + span.first), Saturate(WideTime{steps.last} + span.last)};
}

TimeRange Reach::StepsThatRead(TimeRange times) const {
  if (times.empty() || span.empty()) return TimeRange::Empty();
  if (pinned) return span.Overlaps(times) ? TimeRange() : TimeRange::Empty();
  return {Saturate(WideTime{times.first} - span.last), Saturate(WideTime{times.last} - span.first)};
}

bool Aggregate::MayBeNamedBy(const Selector& selector) const {
  return std::ranges::all_of(selector, [this](const Matcher& matcher) {
    if (matcher.name() == kNameLabel) return matcher.Matches(name);
    const auto fixed = labels.find(matcher.name());
    if (fixed != labels.end()) return matcher.Matches(fixed->second);
    return !other_labels || std::ranges::contains(*other_labels, matcher.name()) ||
           matcher.Matches("");
  });
}

bool Aggregate::MayYield(const Metric& metric, Tags tags) const {
  if (metric.name.value != name) return false;
  for (const auto& [label, value] : labels) {
    const Label* tag = tags.Find(label);
    if ((tag == nullptr ? std::string_view() : tag->value) != value) return false;
  }
  for (const Label& tag : tags) {
    if (other_labels && !labels.contains(tag.name) &&
        !std::ranges::contains(*other_labels, tag.name))
      return false;
  }
  return true;
}

}  // namespace varve::engine
