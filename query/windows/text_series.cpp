#include "query/windows/text_series.h"

#include <algorithm>
#include <string>
#include <unordered_map>
#include <vector>

namespace varve::query {
namespace {

constexpr std::string_view kTextLabel = "value";
constexpr std::string_view kExportedPrefix = "exported_";

// The samples of a stored series that have one text.
struct Run {
  std::string_view text;
  size_t size = 0;
  Timestamp* times = nullptr;  // Null if the matchers refuse it.
  double* values = nullptr;

  void Append(Timestamp time, double value) {
    if (times == nullptr) return;
    *times++ = time;
    *values++ = value;
  }
};

}  // namespace

bool DependsOnText(std::string_view label_name) {
  while (label_name.starts_with(kExportedPrefix)) label_name.remove_prefix(kExportedPrefix.size());
  return label_name == kTextLabel;
}

Status TextSeries::Build(engine::SeriesReader& reader, TimeRange range) {
  SampleMeter meter(context_);
  const std::span<const engine::Series> all = selection_.series();
  for (size_t stored = 0; stored < all.size(); ++stored) {
    if (all[stored].may_hold_text) {
      VARVE_ASSIGN(const engine::TypedSamples samples, reader.ReadTyped(stored, range));
      VARVE_TRY(meter.Add(samples.size()));
      VARVE_TRY(AddVariants(stored, samples));
      VARVE_TRY(AddNumbers(stored, samples, reader, range));
    } else if (Matches(LabelsOf(all[stored]))) {
      variants_.push_back({LabelsOf(all[stored]), stored});
    }
    VARVE_TRY(context_.Tick(50 + 20 * matchers_.size()));
  }
  return {};
}

bool TextSeries::Matches(const LabelSet& labels) const {
  return std::ranges::all_of(matchers_, [&](const engine::Matcher& matcher) {
    return matcher.Matches(labels.ValueOf(matcher.name()));
  });
}

// A tag called `value` becomes `exported_value`, which may push on a tag of that name in turn.
LabelSet TextSeries::MakeRoomForText(const LabelSet& labels) const {
  LabelStore& store = context_.labels();
  LabelSet moved = store.With(labels, {kTextLabel, ""});
  std::string name(kTextLabel);
  while (const engine::Label* tag = labels.tags.Find(name)) {
    name.insert(0, kExportedPrefix);
    moved = store.With(moved, store.NewLabel(name, tag->value));
  }
  return moved;
}

Status TextSeries::AddVariants(size_t stored, const engine::TypedSamples& samples) {
  constexpr size_t kBytesPerRun = 96;
  Charge charge(context_.memory());
  std::vector<Run> runs(1);  // The first takes the numbers, and keeps nothing.
  std::unordered_map<std::string_view, uint32_t> run_of_text;
  Array<uint32_t> run_of(context_.memory(), samples.size());
  for (size_t i = 0; i < samples.size(); ++i) {
    run_of[i] = 0;
    if (samples.types[i] == engine::ValueType::kString) {
      const auto [entry, added] = run_of_text.try_emplace(samples.text(i), runs.size());
      if (added) runs.push_back({entry->first});
      charge.RaiseTo(runs.capacity() * kBytesPerRun);
      run_of[i] = entry->second;
    }
    ++runs[run_of[i]].size;
    if (i != 0 && run_of[i - 1] != run_of[i]) ++runs[run_of[i - 1]].size;
    VARVE_TRY(context_.Tick(20));
  }

  const LabelSet roomy = MakeRoomForText(LabelsOf(selection_.series()[stored]));
  LabelStore& store = context_.labels();
  for (Run& run : std::span(runs).subspan(1)) {
    const auto accepts = [&](const engine::Matcher& matcher) {
      return matcher.Matches(matcher.name() == kTextLabel ? run.text
                                                          : roomy.ValueOf(matcher.name()));
    };
    VARVE_TRY(context_.Tick(200 + 20 * matchers_.size()));
    if (run.size == 0 || !std::ranges::all_of(matchers_, accepts)) continue;
    run.times = samples_.Allocate<Timestamp>(run.size);
    run.values = samples_.Allocate<double>(run.size);
    variants_.push_back({store.With(roomy, store.NewLabel(kTextLabel, run.text)),
                         stored,
                         {{run.times, run.size}, {run.values, run.size}}});
  }

  for (size_t i = 0; i < samples.size(); ++i) {
    runs[run_of[i]].Append(samples.times[i], engine::AsNumber(samples.types[i], samples.words[i]));
    if (i != 0 && run_of[i - 1] != run_of[i]) runs[run_of[i - 1]].Append(samples.times[i], kAbsent);
  }
  return {};
}

// They are read as numbers, which brings in any buckets, and each string then ends them.
Status TextSeries::AddNumbers(size_t stored, const engine::TypedSamples& samples,
                              engine::SeriesReader& reader, TimeRange range) {
  const LabelSet labels = LabelsOf(selection_.series()[stored]);
  if (!Matches(labels)) return {};
  Array<Timestamp> text_times(context_.memory());
  for (size_t i = 0; i < samples.size(); ++i) {
    if (samples.types[i] == engine::ValueType::kString) text_times.push_back(samples.times[i]);
  }
  const bool only_text = text_times.size() == samples.size();
  VARVE_ASSIGN(engine::NumericSamples numbers, reader.ReadNumbers(stored, range));
  if (only_text && numbers.buckets.empty()) return {};

  double* const values = samples_.Allocate<double>(numbers.size());
  std::ranges::copy(numbers.values, values);
  for (const Timestamp time : text_times) {
    const auto bucket =
        std::ranges::lower_bound(numbers.buckets, time, {}, &engine::Bucket::last_time);
    if (bucket != numbers.buckets.end() && bucket->first_time <= time) continue;
    values[std::ranges::lower_bound(numbers.times, time) - numbers.times.begin()] = kAbsent;
  }
  const std::span buckets(samples_.Allocate<engine::Bucket>(numbers.buckets.size()),
                          numbers.buckets.size());
  std::ranges::copy(numbers.buckets, buckets.begin());
  histograms_.Keep({values, numbers.size()});
  for (engine::Bucket& bucket : buckets) {
    for (const auto member : engine::kBucketValues) histograms_.Keep({&(bucket.*member), 1});
  }
  variants_.push_back({labels,
                       stored,
                       {.times = samples_.Copy(numbers.times),
                        .values = {values, numbers.size()},
                        .buckets = buckets,
                        .left_out = numbers.left_out}});
  return {};
}

}  // namespace varve::query
