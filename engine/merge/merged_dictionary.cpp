#include "engine/merge/merged_dictionary.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <numeric>
#include <tuple>

#include "engine/read/scan.h"

namespace varve::engine {
namespace {

Fingerprint IdentityOf(const Label& label) { return label.fingerprint; }
Fingerprint IdentityOf(const StoredMetric& metric) {
  return metric.name.fingerprint + Fingerprint{metric.spelling(), 0};
}

auto SortKeyOf(const Label& label) { return std::tuple(label.name, label.value); }
auto SortKeyOf(const StoredMetric& metric) {
  return std::tuple(metric.name.value, metric.spelling());
}

// Gathers the distinct items of several lists, then sorts them.
template <typename Item>
class Union {
 public:
  void Add(std::span<const Item> items, const std::vector<bool>& used) {
    Buffer<uint32_t>& numbers = numbers_.emplace_back(items.size());
    std::ranges::fill(numbers, 0);
    for (size_t i = 0; i < items.size(); ++i) {
      if (!used[i]) continue;
      const auto [entry, added] = known_.try_emplace(IdentityOf(items[i]), distinct_.size());
      if (added) distinct_.push_back(&items[i]);
      numbers[i] = entry->second;
    }
  }

  // Returns, for each list, the places of its items in `sorted`.
  std::vector<Buffer<uint32_t>> Finish(std::vector<Item>& sorted) && {
    Buffer<uint32_t> order(distinct_.size());
    std::iota(order.begin(), order.end(), 0);
    // A merge sort, because chunks bring their items in order.
    std::ranges::stable_sort(order, {}, [this](uint32_t i) { return SortKeyOf(*distinct_[i]); });
    Buffer<uint32_t> places(order.size());
    sorted.reserve(order.size());
    for (const uint32_t number : order) {
      places[number] = sorted.size();
      sorted.push_back(*distinct_[number]);
    }
    for (Buffer<uint32_t>& numbers : numbers_) {
      for (uint32_t& number : numbers) number = places.empty() ? 0 : places[number];
    }
    return std::move(numbers_);
  }

 private:
  absl::flat_hash_map<Fingerprint, uint32_t, Fingerprint::Hash> known_;
  std::vector<const Item*> distinct_;
  std::vector<Buffer<uint32_t>> numbers_;
};

}  // namespace

Result<MergedDictionary> MergedDictionary::Of(const Sources& sources) {
  Union<Label> labels;
  Union<StoredMetric> metrics;
  for (const auto& source : sources) {
    VARVE_ASSIGN(const Usage usage, FindUsage(*source, {}, TimeRange()));
    labels.Add(source->labels(), usage.labels);
    metrics.Add(source->metrics(), usage.metrics);
  }
  MergedDictionary merged;
  merged.label_places = std::move(labels).Finish(merged.labels);
  merged.metric_places = std::move(metrics).Finish(merged.metrics);
  for (StoredMetric& metric : merged.metrics) {
    const auto measurement =
        std::ranges::lower_bound(merged.labels, std::tuple(kMeasurementLabel, metric.measurement),
                                 {}, [](const Label& label) { return SortKeyOf(label); });
    metric.measurement_label = measurement - merged.labels.begin();
  }
  return merged;
}

}  // namespace varve::engine
