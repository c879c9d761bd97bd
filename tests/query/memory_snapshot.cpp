#include "tests/query/memory_snapshot.h"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <utility>

namespace varve::query {
namespace {

using Stored = MemorySnapshot::Stored;

class MemoryReader final : public engine::SeriesReader {
 public:
  MemoryReader(const std::vector<const Stored*>& stored, size_t max_samples)
      : stored_(stored), max_samples_(max_samples) {}

  Result<engine::NumericSamples> ReadNumbers(size_t series, TimeRange range) override {
    VARVE_ASSIGN(const engine::TypedSamples typed, ReadTyped(series, range));
    numbers_.resize(typed.size());
    std::ranges::transform(typed.types, typed.words, numbers_.begin(), engine::AsNumber);
    const bool has_nan = std::ranges::any_of(numbers_, [](double v) { return std::isnan(v); });
    return engine::NumericSamples{times_, numbers_, stamp_, has_nan};
  }

  Result<engine::TypedSamples> ReadTyped(size_t series, TimeRange range) override {
    const auto& samples = stored_[series]->samples;
    const std::ranges::subrange within(samples.lower_bound(range.first),
                                       samples.upper_bound(range.last));
    if (static_cast<size_t>(std::ranges::distance(within)) > max_samples_) {
      return Status(StatusCode::kLimit, "too many samples for one read");
    }
    const std::vector<Timestamp> last_times = std::exchange(times_, {});
    types_.clear();
    words_.clear();
    pool_.clear();
    for (const auto& [time, value] : within) {
      times_.push_back(time);
      if (const auto* text = std::get_if<std::string>(&value)) {
        types_.push_back(engine::ValueType::kString);
        words_.push_back(engine::TextWord(pool_.size(), text->size()));
        pool_ += *text;
      } else {
        types_.push_back(engine::ValueType::kFloat);
        words_.push_back(std::bit_cast<engine::Word>(std::get<double>(value)));
      }
    }
    if (times_ != last_times) ++stamp_;
    return engine::TypedSamples{times_, types_, words_, pool_};
  }

 private:
  const std::vector<const Stored*>& stored_;
  const size_t max_samples_;
  uint64_t stamp_ = 1;
  std::vector<Timestamp> times_;
  std::vector<engine::ValueType> types_;
  std::vector<engine::Word> words_;
  std::vector<double> numbers_;
  std::string pool_;
};

class MemorySelection final : public engine::Selection {
 public:
  void Add(const Stored& stored) {
    const bool has_text = std::ranges::any_of(stored.samples, [](const auto& sample) {
      return std::holds_alternative<std::string>(sample.second);
    });
    stored_.push_back(&stored);
    series_.push_back({&stored.metric, {stored.tags.data(), stored.tag_ids}, has_text});
    samples_ += stored.samples.size();
  }

  std::span<const engine::Series> series() const override { return series_; }
  uint64_t estimated_samples() const override { return samples_; }
  std::unique_ptr<engine::SeriesReader> NewReader(size_t max_samples) const override {
    return std::make_unique<MemoryReader>(stored_, max_samples);
  }

 private:
  std::vector<const Stored*> stored_;
  std::vector<engine::Series> series_;
  uint64_t samples_ = 0;
};

bool Satisfies(const LabelMap& labels, const engine::Selector& selector) {
  return std::ranges::all_of(selector, [&](const engine::Matcher& matcher) {
    const auto label = labels.find(matcher.name());
    return matcher.Matches(label == labels.end() ? "" : label->second);
  });
}

}  // namespace

std::map<Timestamp, MemorySnapshot::Value>& MemorySnapshot::SamplesOf(const LabelMap& labels) {
  const auto [entry, added] = series_.try_emplace(labels);
  Stored& stored = entry->second;
  if (!added) return stored.samples;
  for (const auto& [name, value] : entry->first) {
    if (name == engine::kNameLabel) {
      stored.metric = {{name, value}, value, engine::kValueField};
    } else {
      stored.tag_ids.push_back(stored.tags.size());
      stored.tags.emplace_back(name, value);
    }
  }
  return stored.samples;
}

Result<std::unique_ptr<engine::Selection>> MemorySnapshot::Select(
    std::span<const engine::Selector> selectors, const engine::SelectOptions& options) const {
  auto selection = std::make_unique<MemorySelection>();
  // Backwards, since no order is promised and label order would hide a reliance on one.
  for (const auto& entry : std::views::reverse(series_)) {
    const auto names_it = [&](const engine::Selector& s) { return Satisfies(entry.first, s); };
    if (std::ranges::any_of(selectors, names_it)) selection->Add(entry.second);
  }
  if (selection->series().size() > options.max_series) {
    return Status(StatusCode::kLimit, "the selector passes the limit of series");
  }
  return selection;
}

}  // namespace varve::query
