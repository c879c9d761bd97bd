#include "engine/read/label_lookup.h"

#include <algorithm>
#include <functional>

#include "engine/read/scan.h"

namespace varve::engine {
namespace {

// The distinct, sorted texts that pick(label) gives for the labels in use. Empty ones are left out.
template <typename Pick>
Result<std::vector<std::string>> Gather(const Sources& sources, std::span<const Selector> selectors,
                                        TimeRange range, Pick pick) {
  std::vector<std::string_view> texts;
  for (const auto& source : sources) {
    VARVE_ASSIGN(const Usage usage, FindUsage(*source, selectors, range));
    const size_t merged = texts.size();
    const auto add_used = [&](auto items, const std::vector<bool>& used, auto label_of) {
      for (size_t i = 0; i < items.size(); ++i) {
        if (!used[i]) continue;
        const std::string_view text = pick(label_of(items[i]));
        if (!text.empty() && (texts.size() == merged || texts.back() != text)) {
          texts.push_back(text);
        }
      }
    };
    add_used(source->labels(), usage.labels, std::identity());
    add_used(source->metrics(), usage.metrics, std::mem_fn(&Metric::name));

    const auto fresh = texts.begin() + merged;
    if (!std::is_sorted(fresh, texts.end())) std::sort(fresh, texts.end());
    std::inplace_merge(texts.begin(), fresh, texts.end());
    texts.erase(std::unique(texts.begin(), texts.end()), texts.end());
  }
  return std::vector<std::string>(texts.begin(), texts.end());
}

}  // namespace

Result<std::vector<std::string>> LabelNamesIn(const Sources& sources,
                                              std::span<const Selector> selectors,
                                              TimeRange range) {
  return Gather(sources, selectors, range, [](const Label& label) { return label.name; });
}

Result<std::vector<std::string>> LabelValuesIn(const Sources& sources, std::string_view name,
                                               std::span<const Selector> selectors,
                                               TimeRange range) {
  if (name == kMeasurementLabel) return std::vector<std::string>();
  return Gather(sources, selectors, range, [name](const Label& label) {
    return label.name == name ? label.value : std::string_view();
  });
}

}  // namespace varve::engine
