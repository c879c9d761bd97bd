#include "engine/read/label_lookup.h"

#include <algorithm>
#include <functional>

#include "engine/base/error.h"
#include "engine/read/scan.h"

namespace varve::engine {
namespace {

// The first distinct texts, which come in runs that are mostly sorted. Empty ones are left out.
class TextSet {
 public:
  explicit TextSet(const LookupOptions& options) : options_(options) {}

  // `text` must last until its run ends.
  void Add(std::string_view text) {
    if (!text.empty() && (run_.empty() || run_.back() != text)) run_.push_back(text);
  }

  Status EndRun() {
    KeepNewOfRun();
    for (const std::string_view text : run_) bytes_ += BytesOf(text);
    if (bytes_ > options_.budget.memory_bytes) {
      return Error(StatusCode::kLimit,
                   "the list needs more than the memory limit of {} bytes; give a limit, a match[] "
                   "or a shorter range",
                   options_.budget.memory_bytes);
    }
    const auto fresh = texts_.insert(texts_.end(), run_.begin(), run_.end());
    std::inplace_merge(texts_.begin(), fresh, texts_.end());
    for (; texts_.size() > options_.enough_texts; texts_.pop_back()) {
      bytes_ -= BytesOf(texts_.back());
    }
    run_.clear();
    return options_.budget.Poll();
  }

  std::vector<std::string> Take() && { return std::move(texts_); }

 private:
  // A list that grows is there twice for a moment.
  static size_t BytesOf(std::string_view text) { return 2 * sizeof(std::string) + text.size(); }

  void KeepNewOfRun() {
    if (!std::ranges::is_sorted(run_)) std::ranges::sort(run_);
    run_.erase(std::unique(run_.begin(), run_.end()), run_.end());
    run_.resize(std::min(run_.size(), options_.enough_texts));
    size_t kept = 0;
    auto known = texts_.begin();
    for (const std::string_view text : run_) {
      while (known != texts_.end() && *known < text) ++known;
      if (known == texts_.end() || *known != text) run_[kept++] = text;
    }
    run_.resize(kept);
  }

  const LookupOptions& options_;
  std::vector<std::string> texts_;
  size_t bytes_ = 0;
  std::vector<std::string_view> run_;
};

// The texts that pick(label) gives for the labels in use. Where that is all of a source's, they are
// sorted, and pick_sorted(labels, texts) takes those of its tags without a look at each.
template <typename Pick, typename PickSorted>
Result<std::vector<std::string>> Gather(const SourceWalk& sources,
                                        std::span<const Selector> selectors,
                                        const LookupOptions& options, Pick pick,
                                        PickSorted pick_sorted) {
  TextSet texts(options);
  const auto search = [&](const std::shared_ptr<const Source>& source) -> Status {
    const std::span<const Label> labels = source->labels();
    const std::span<const StoredMetric> metrics = source->metrics();
    if (selectors.empty() && source->AllPresentIn(options.range)) {
      pick_sorted(labels, texts);
      for (const Metric& metric : metrics) texts.Add(pick(metric.name));
    } else {
      VARVE_ASSIGN(const Usage usage, FindUsage(*source, selectors, options.range));
      for (size_t i = 0; i < labels.size(); ++i) {
        if (usage.labels[i]) texts.Add(pick(labels[i]));
      }
      for (size_t i = 0; i < metrics.size(); ++i) {
        if (usage.metrics[i]) texts.Add(pick(metrics[i].name));
      }
    }
    return texts.EndRun();
  };
  VARVE_TRY(sources.run(search));
  return std::move(texts).Take();
}

}  // namespace

Result<std::vector<std::string>> LabelNamesIn(const SourceWalk& sources,
                                              std::span<const Selector> selectors,
                                              const LookupOptions& options) {
  const auto each_name = [](std::span<const Label> labels, TextSet& texts) {
    for (auto label = labels.begin(); label != labels.end();
         label = std::ranges::upper_bound(label, labels.end(), label->name, {}, &Label::name)) {
      texts.Add(label->name);
    }
  };
  return Gather(sources, selectors, options, std::mem_fn(&Label::name), each_name);
}

Result<std::vector<std::string>> LabelValuesIn(const SourceWalk& sources, std::string_view name,
                                               std::span<const Selector> selectors,
                                               const LookupOptions& options) {
  if (name == kMeasurementLabel) return std::vector<std::string>();
  const auto value_if_named = [name](const Label& label) {
    return label.name == name ? label.value : std::string_view();
  };
  const auto each_value = [name](std::span<const Label> labels, TextSet& texts) {
    for (const Label& label : std::ranges::equal_range(labels, name, {}, &Label::name)) {
      texts.Add(label.value);
    }
  };
  return Gather(sources, selectors, options, value_if_named, each_value);
}

}  // namespace varve::engine
