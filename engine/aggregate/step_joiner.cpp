#include "engine/aggregate/step_joiner.h"

#include <algorithm>
#include <vector>

namespace varve::engine {
namespace {

constexpr double kEnd = std::bit_cast<double>(kStaleMarker);

// The first bucket that has a sample at or after `time`, or null.
const Bucket* NextBucket(std::span<const Bucket> buckets, Timestamp time) {
  const auto next = std::ranges::lower_bound(buckets, time, {}, &Bucket::last_time);
  return next == buckets.end() ? nullptr : &*next;
}

bool IsInsideBucket(std::span<const Bucket> buckets, Timestamp time) {
  const Bucket* bucket = NextBucket(buckets, time);
  return bucket != nullptr && bucket->first_time <= time;
}

}  // namespace

void StepJoiner::Clear() {
  step_times_.clear();
  step_values_.clear();
  step_lengths_.clear();
  in_order_ = one_length_ = true;
  times_.clear();
  values_.clear();
  types_.clear();
  words_.clear();
  lengths_.clear();
  text_pool_.clear();
  histograms_.Clear();
}

void StepJoiner::AddSteps(std::span<const Timestamp> times, std::span<const double> values,
                          int64_t every_ns, std::span<const TimeRange> counted) {
  for (const TimeRange& range : counted) {
    const size_t begin = std::ranges::lower_bound(times, range.first) - times.begin();
    const size_t count = std::ranges::upper_bound(times, range.last) - times.begin() - begin;
    if (count == 0) continue;
    if (!step_times_.empty()) {
      in_order_ &= step_times_.back() < times[begin];
      one_length_ &= step_lengths_.back() == every_ns;
    }
    std::copy_n(&times[begin], count, step_times_.Extend(count));
    std::ranges::transform(values.subspan(begin, count), step_values_.Extend(count),
                           [this](double value) { return histograms_.Keep(value); });
    std::fill_n(step_lengths_.Extend(count), count, every_ns);
  }
}

NumericSamples StepJoiner::JoinNumbers(const NumericSamples& written, int64_t every_ns,
                                       bool marks_ends) {
  SortSteps();
  const size_t count = step_times_.size();
  if (written.size() == 0 && (count == 0 || !marks_ends)) return {step_times_, step_values_};
  if (written.size() == 0 && one_length_ && step_times_.back() < kMaxTimestamp - step_lengths_[0] &&
      WideTime{step_times_.back()} - step_times_[0] == WideTime{step_lengths_[0]} * (count - 1)) {
    step_times_.push_back(step_times_.back() + step_lengths_[0]);
    step_values_.push_back(kEnd);
    return {step_times_, step_values_};
  }

  WideTime end = WideTime{kMaxTimestamp} + 1;  // Of the last value added.
  const auto end_before = [&](WideTime time) {
    if (!marks_ends || end >= time || IsInsideBucket(written.buckets, Saturate(end))) return;
    times_.push_back(Saturate(end));
    values_.push_back(kEnd);
  };
  const auto add = [&](Timestamp time, double value, WideTime until) {
    end_before(time);
    times_.push_back(time);
    values_.push_back(value);
    end = until;
  };
  const auto is_marker = [&](size_t i) { return IsStaleMarker(written.values[i]); };
  Walk(
      written.times, written.buckets, is_marker,
      [&](size_t i) {
        const Timestamp time = written.times[i];
        if (every_ns != 0 && is_marker(i)) return;
        add(time, written.values[i],
            every_ns == 0 ? 0 : WideTime{CeilTo(time, every_ns)} + every_ns);
      },
      [&](size_t i) {
        if (!times_.empty() && times_.back() == step_times_[i]) return;
        add(step_times_[i], step_values_[i], WideTime{step_times_[i]} + step_lengths_[i]);
      });
  end_before(WideTime{kMaxTimestamp} + 1);
  return {times_, values_, 0, true, written.buckets, written.left_out};
}

TypedSamples StepJoiner::JoinTyped(const TypedSamples& written, TimeRange range) {
  SortSteps();
  text_pool_.Append(written.text_pool);
  const auto add = [&](Timestamp time, ValueType type, Word word, int64_t length_ns) {
    if (!range.Contains(time) || (!times_.empty() && times_.back() == time)) return;
    times_.push_back(time);
    types_.push_back(type);
    words_.push_back(word);
    lengths_.push_back(length_ns);
  };
  Walk(
      written.times, written.buckets,
      [&](size_t i) { return IsStaleMarker(AsNumber(written.types[i], written.words[i])); },
      [&](size_t i) { add(written.times[i], written.types[i], written.words[i], 0); },
      [&](size_t i) {
        const auto [type, word] = ToStored(step_values_[i], text_pool_);
        add(step_times_[i], type, word, step_lengths_[i]);
      });
  const auto first = std::ranges::lower_bound(written.buckets, range.first, {}, &Bucket::last_time);
  return {times_, types_, words_, text_pool_.view(), {first, written.buckets.end()}, lengths_};
}

void StepJoiner::SortSteps() {
  if (std::exchange(in_order_, true)) return;
  struct Step {
    Timestamp time;
    double value;
    int64_t length_ns;
  };
  std::vector<Step> steps(step_times_.size());
  for (size_t i = 0; i < steps.size(); ++i) {
    steps[i] = {step_times_[i], step_values_[i], step_lengths_[i]};
  }
  std::ranges::stable_sort(steps, {}, &Step::time);
  steps.erase(std::ranges::unique(steps, {}, &Step::time).begin(), steps.end());
  step_times_.resize(steps.size());
  step_values_.resize(steps.size());
  step_lengths_.resize(steps.size());
  for (size_t i = 0; i < steps.size(); ++i) {
    step_times_[i] = steps[i].time;
    step_values_[i] = steps[i].value;
    step_lengths_[i] = steps[i].length_ns;
  }
}

template <typename IsMarker, typename OnWritten, typename OnStep>
void StepJoiner::Walk(std::span<const Timestamp> written, std::span<const Bucket> buckets,
                      IsMarker is_marker, OnWritten on_written, OnStep on_step) const {
  size_t next = 0;
  WideTime last_written = WideTime{kMinTimestamp} * 2;
  for (size_t step = 0; step < step_times_.size(); ++step) {
    const Timestamp time = step_times_[step];
    for (; next < written.size() && written[next] <= time; ++next) {
      if (!is_marker(next)) last_written = written[next];
      on_written(next);
    }
    const WideTime previous = WideTime{time} - step_lengths_[step];
    const Bucket* bucket = NextBucket(buckets, Saturate(previous + 1));
    if (last_written <= previous && (bucket == nullptr || bucket->first_time > time)) on_step(step);
  }
  for (; next < written.size(); ++next) on_written(next);
}

}  // namespace varve::engine
