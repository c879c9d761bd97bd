#include "engine/store/stock.h"

#include "engine/head/head_source.h"
#include "engine/read/extent_finder.h"
#include "engine/read/label_lookup.h"
#include "engine/read/selection.h"

namespace varve::engine {
namespace {

class StoredSnapshot final : public WalkingSnapshot {
 public:
  StoredSnapshot(Stock stock, Cache& cache) : stock_(std::move(stock)), cache_(cache) {}

  Result<TimeRange> Extent(const Selector& selector, TimeRange range) const override {
    return stock_.Extent({{selector}, {}, range}, cache_);
  }

 private:
  Result<SourceWalk> Walk(std::span<const Selector>, TimeRange range) const override {
    return stock_.SourcesIn(stock_.WithBuckets(range), cache_);
  }

  const Stock stock_;
  Cache& cache_;
};

}  // namespace

Result<TimeRange> Stock::Extent(const Tombstone& scope, Cache& cache, int64_t tier_ns) const {
  TimeRange extent = TimeRange::Empty();
  const auto may_widen = [&](TimeRange held) {
    return held.Overlaps(scope.range) && !extent.Contains(held.Within(scope.range));
  };
  // Going inward from both ends, most chunks lie inside what is known by then.
  for (size_t i = 0; i < chunks->size(); ++i) {
    const LiveChunk& chunk = (*chunks)[i % 2 == 0 ? i / 2 : chunks->size() - 1 - i / 2];
    const ChunkSummary& summary = chunk->summary();
    if (tier_ns != 0 && summary.tier_ns >= tier_ns) continue;
    if (!may_widen(summary.time_range) || chunk.IsErasedWhole()) continue;
    VARVE_ASSIGN(const auto source, chunk.Open(cache));
    const int64_t unit_ns = std::max<int64_t>(summary.bucket_unit_ns, 1);
    const Tombstone whole_buckets{scope.selectors, scope.exceptions,
                                  WidenToBuckets(scope.range, unit_ns)};
    VARVE_ASSIGN(const TimeRange found, FindExtent(*source, whole_buckets, Search::kAllSeries));
    if (!found.empty()) extent.Include(WidenToBuckets(found, unit_ns));
  }
  for (const auto& head : heads) {
    if (!may_widen(head->time_range)) continue;
    VARVE_ASSIGN(const TimeRange found, FindExtent(*OpenSource(head), scope, Search::kAllSeries));
    extent.Include(found);
  }
  return extent;
}

TimeRange Stock::Hull() const {
  TimeRange hull = TimeRange::Empty();
  for (const LiveChunk& chunk : *chunks) hull.Include(chunk->summary().time_range);
  for (const auto& head : heads) hull.Include(head->time_range);
  return hull;
}

TimeRange Stock::WithBuckets(const TimeRange asked) const {
  TimeRange range = asked;
  for (const LiveChunk& chunk : *chunks) {
    const ChunkSummary& summary = chunk->summary();
    if (summary.buckets == 0 || !summary.time_range.Overlaps(asked)) continue;
    range.Include(WidenToBuckets(asked, summary.bucket_unit_ns).Within(summary.time_range));
  }
  return range;
}

SourceWalk Stock::SourcesIn(TimeRange range, Cache& cache) const {
  std::vector<const LiveChunk*> sealed;
  for (const LiveChunk& chunk : *chunks) {
    if (chunk->summary().time_range.Overlaps(range)) sealed.push_back(&chunk);
  }
  Sources unsealed;
  for (const auto& head : heads) {
    if (head->time_range.Overlaps(range)) unsealed.push_back(OpenSource(head));
  }
  return WalkOver(std::move(sealed), cache, std::move(unsealed));
}

Result<std::unique_ptr<Selection>> WalkingSnapshot::Select(std::span<const Selector> selectors,
                                                           const SelectOptions& options) const {
  VARVE_ASSIGN(const SourceWalk sources, Walk(selectors, options.range));
  return SelectFrom(sources, selectors, options);
}

Result<std::vector<std::string>> WalkingSnapshot::LabelNames(std::span<const Selector> selectors,
                                                             const LookupOptions& options) const {
  return List(std::nullopt, selectors, options);
}

Result<std::vector<std::string>> WalkingSnapshot::LabelValues(std::string_view name,
                                                              std::span<const Selector> selectors,
                                                              const LookupOptions& options) const {
  return List(name, selectors, options);
}

Result<std::vector<std::string>> WalkingSnapshot::List(std::optional<std::string_view> name,
                                                       std::span<const Selector> selectors,
                                                       const LookupOptions& options) const {
  VARVE_ASSIGN(const SourceWalk sources, Walk(selectors, options.range));
  return LabelTextsIn(sources, name, selectors, options);
}

std::shared_ptr<const Snapshot> MakeSnapshot(Stock stock, Cache& cache) {
  return std::make_shared<const StoredSnapshot>(std::move(stock), cache);
}

}  // namespace varve::engine
