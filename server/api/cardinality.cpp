#include "server/api/cardinality.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <string_view>
#include <tuple>
#include <utility>

namespace varve::server {
namespace {

using Pair = std::pair<std::string_view, std::string_view>;
template <typename Key>
using Counts = absl::flat_hash_map<Key, uint64_t>;

std::string NameOf(std::string_view key) { return std::string(key); }
std::string NameOf(const Pair& key) { return NameOf(key.first).append("=").append(key.second); }

template <typename Key>
LabelCensus::Ranking Rank(const Counts<Key>& counts, size_t limit) {
  std::vector<std::pair<Key, uint64_t>> top(std::min(limit, counts.size()));
  std::partial_sort_copy(counts.begin(), counts.end(), top.begin(), top.end(),
                         [](const auto& a, const auto& b) {
                           return std::tie(b.second, a.first) < std::tie(a.second, b.first);
                         });
  LabelCensus::Ranking ranking;
  for (const auto& [key, count] : top) ranking.push_back({NameOf(key), count});
  return ranking;
}

// Series share their labels, so counting by address first leaves little text to hash.
Counts<Pair> CountPairs(std::span<const engine::Series> series) {
  Counts<const engine::Label*> by_address;
  for (const engine::Series& one : series) {
    ++by_address[&one.metric->name];
    for (const engine::Label& tag : one.tags) ++by_address[&tag];
  }
  Counts<Pair> by_text;
  for (const auto& [label, count] : by_address) by_text[{label->name, label->value}] += count;
  return by_text;
}

}  // namespace

LabelCensus LabelCensus::Of(std::span<const engine::Series> series, size_t limit) {
  const Counts<Pair> pairs = CountPairs(series);
  Counts<std::string_view> metrics;
  Counts<std::string_view> values;
  Counts<std::string_view> bytes;
  for (const auto& [pair, count] : pairs) {
    const auto& [name, value] = pair;
    if (name == engine::kNameLabel) metrics[value] = count;
    ++values[name];
    bytes[name] += (name.size() + value.size()) * count;
  }
  return {pairs.size(), Rank(metrics, limit), Rank(pairs, limit), Rank(values, limit),
          Rank(bytes, limit)};
}

}  // namespace varve::server
