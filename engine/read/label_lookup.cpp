#include "engine/read/label_lookup.h"

#include <algorithm>
#include <functional>
#include <set>

#include "engine/base/error.h"
#include "engine/read/scan.h"

namespace varve::engine {
namespace {

// The first distinct texts, which come in runs that are mostly sorted. Empty ones are left out.
class TextSet {
 public:
  explicit TextSet(const LookupOptions& options) : options_(options) {}

  Status Add(Texts run) {
    KeepNew(run);
    for (const std::string_view text : run) bytes_ += BytesOf(text);
    if (bytes_ > options_.budget.memory_bytes) {
      return Error(StatusCode::kLimit,
                   "the list needs more than the memory limit of {} bytes; give a limit, a match[] "
                   "or a shorter range",
                   options_.budget.memory_bytes);
    }
    const auto fresh = texts_.insert(texts_.end(), run.begin(), run.end());
    std::inplace_merge(texts_.begin(), fresh, texts_.end());
    for (; texts_.size() > options_.enough_texts; texts_.pop_back()) {
      bytes_ -= BytesOf(texts_.back());
    }
    return options_.budget.Poll();
  }

  std::vector<std::string> Take() && { return std::move(texts_); }

 private:
  // A list that grows is there twice for a moment.
  static size_t BytesOf(std::string_view text) { return 2 * sizeof(std::string) + text.size(); }

  // Leaves it sorted.
  void KeepNew(Texts& run) const {
    // Sources mostly hold the same texts, which one pass shows.
    if (std::ranges::equal(run, texts_)) return run.clear();
    if (std::ranges::adjacent_find(run, std::greater_equal()) != run.end()) {
      std::ranges::sort(run);
      run.erase(std::unique(run.begin(), run.end()), run.end());
    }
    size_t kept = 0;
    auto known = texts_.begin();
    for (const std::string_view text : run) {
      while (known != texts_.end() && *known < text) ++known;
      if (!text.empty() && (known == texts_.end() || *known != text)) run[kept++] = text;
      if (kept == options_.enough_texts) break;
    }
    run.resize(kept);
  }

  const LookupOptions& options_;
  std::vector<std::string> texts_;
  size_t bytes_ = 0;
};

// As Source::ListPresent, for the series that satisfy any selector, or with none for all.
Result<Texts> ListUsed(const Source& source, std::optional<std::string_view> name,
                       std::span<const Selector> selectors, TimeRange range) {
  std::optional<Texts> at_any_time;
  if (selectors.empty()) {
    if (std::optional<Texts> texts = source.ListPresent(name, range)) return *std::move(texts);
    at_any_time = source.ListPresent(name, TimeRange());
  }
  // A few rows often show that all of them are in the range.
  size_t found = 0;
  std::set<std::string_view> names_found;
  const auto completes = [&](const Label& label) {
    if (!at_any_time) return false;
    found += (name ? label.name == name : names_found.insert(label.name).second) ? 1 : 0;
    return found == at_any_time->size();
  };
  VARVE_ASSIGN(const Usage usage, FindUsage(source, selectors, range, completes));
  Texts texts;
  const auto add = [&](const Label& label) {
    const std::string_view text = name ? label.value : label.name;
    if (name.value_or(label.name) != label.name) return;
    if (texts.empty() || texts.back() != text) texts.push_back(text);
  };
  const std::span<const Label> labels = source.labels();
  const std::span<const StoredMetric> metrics = source.metrics();
  for (size_t i = 0; i < labels.size(); ++i) {
    if (usage.labels[i]) add(labels[i]);
  }
  for (size_t i = 0; i < metrics.size(); ++i) {
    if (usage.metrics[i]) add(metrics[i].name);
  }
  return texts;
}

}  // namespace

Result<std::vector<std::string>> LabelTextsIn(
    const SourceWalk& sources, std::optional<std::string_view> name,
    std::span<const Selector> selectors, const LookupOptions& options,
    std::span<const std::vector<std::string>> found_elsewhere) {
  if (name == kMeasurementLabel) return std::vector<std::string>();
  TextSet texts(options);
  VARVE_TRY(sources.run([&](const std::shared_ptr<const Source>& source) -> Status {
    VARVE_ASSIGN(Texts used, ListUsed(*source, name, selectors, options.range));
    return texts.Add(std::move(used));
  }));
  for (const auto& list : found_elsewhere) VARVE_TRY(texts.Add({list.begin(), list.end()}));
  return std::move(texts).Take();
}

}  // namespace varve::engine
