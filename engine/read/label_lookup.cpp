#include "engine/read/label_lookup.h"

#include <algorithm>
#include <functional>

#include "engine/read/scan.h"

namespace varve::engine {
namespace {

// Distinct texts, which come in runs that are mostly sorted. Empty ones are left out.
class TextSet {
 public:
  void Add(std::string_view text) {
    if (!text.empty() && (texts_.size() == merged_ || texts_.back() != text))
      texts_.push_back(text);
  }

  void EndRun() {
    const auto fresh = texts_.begin() + merged_;
    if (!std::is_sorted(fresh, texts_.end())) std::sort(fresh, texts_.end());
    std::inplace_merge(texts_.begin(), fresh, texts_.end());
    texts_.erase(std::unique(texts_.begin(), texts_.end()), texts_.end());
    merged_ = texts_.size();
  }

  std::vector<std::string> ToStrings() const { return {texts_.begin(), texts_.end()}; }

 private:
  std::vector<std::string_view> texts_;
  size_t merged_ = 0;
};

// The texts that pick(label) gives for the labels in use. Where that is all of a source's, they are
// sorted, and pick_sorted(labels, texts) takes those of its tags without a look at each.
template <typename Pick, typename PickSorted>
Result<std::vector<std::string>> Gather(const Sources& sources, std::span<const Selector> selectors,
                                        TimeRange range, Pick pick, PickSorted pick_sorted) {
  TextSet texts;
  for (const auto& source : sources) {
    const std::span<const Label> labels = source->labels();
    const std::span<const StoredMetric> metrics = source->metrics();
    if (selectors.empty() && source->AllPresentIn(range)) {
      pick_sorted(labels, texts);
      for (const Metric& metric : metrics) texts.Add(pick(metric.name));
    } else {
      VARVE_ASSIGN(const Usage usage, FindUsage(*source, selectors, range));
      for (size_t i = 0; i < labels.size(); ++i) {
        if (usage.labels[i]) texts.Add(pick(labels[i]));
      }
      for (size_t i = 0; i < metrics.size(); ++i) {
        if (usage.metrics[i]) texts.Add(pick(metrics[i].name));
      }
    }
    texts.EndRun();
  }
  return texts.ToStrings();
}

}  // namespace

Result<std::vector<std::string>> LabelNamesIn(const Sources& sources,
                                              std::span<const Selector> selectors,
                                              TimeRange range) {
  const auto each_name = [](std::span<const Label> labels, TextSet& texts) {
    for (auto label = labels.begin(); label != labels.end();
         label = std::ranges::upper_bound(label, labels.end(), label->name, {}, &Label::name)) {
      texts.Add(label->name);
    }
  };
  return Gather(sources, selectors, range, std::mem_fn(&Label::name), each_name);
}

Result<std::vector<std::string>> LabelValuesIn(const Sources& sources, std::string_view name,
                                               std::span<const Selector> selectors,
                                               TimeRange range) {
  if (name == kMeasurementLabel) return std::vector<std::string>();
  const auto value_if_named = [name](const Label& label) {
    return label.name == name ? label.value : std::string_view();
  };
  const auto each_value = [name](std::span<const Label> labels, TextSet& texts) {
    for (const Label& label : std::ranges::equal_range(labels, name, {}, &Label::name)) {
      texts.Add(label.value);
    }
  };
  return Gather(sources, selectors, range, value_if_named, each_value);
}

}  // namespace varve::engine
