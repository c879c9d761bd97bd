#include "engine/store/stock.h"

#include "engine/head/head_source.h"
#include "engine/read/label_lookup.h"
#include "engine/read/selection.h"

namespace varve::engine {
namespace {

class StoredSnapshot final : public Snapshot {
 public:
  StoredSnapshot(Stock stock, Cache& cache) : stock_(std::move(stock)), cache_(cache) {}

  Result<std::unique_ptr<Selection>> Select(std::span<const Selector> selectors,
                                            const SelectOptions& options) const override {
    VARVE_ASSIGN(Sources sources, SourcesIn(options.range));
    return SelectFrom(std::move(sources), selectors, options);
  }

  Result<std::vector<std::string>> LabelNames(std::span<const Selector> selectors,
                                              TimeRange range) const override {
    VARVE_ASSIGN(const Sources sources, SourcesIn(range));
    return LabelNamesIn(sources, selectors, range);
  }

  Result<std::vector<std::string>> LabelValues(std::string_view name,
                                               std::span<const Selector> selectors,
                                               TimeRange range) const override {
    VARVE_ASSIGN(const Sources sources, SourcesIn(range));
    return LabelValuesIn(sources, name, selectors, range);
  }

 private:
  Result<Sources> SourcesIn(const TimeRange asked) const {
    // A bucket is read whole, with any samples that came late for it.
    TimeRange range = asked;
    for (const LiveChunk& chunk : *stock_.chunks) {
      const ChunkSummary& summary = chunk->summary();
      if (summary.buckets == 0 || !summary.time_range.Overlaps(asked)) continue;
      range.Include(WidenToBuckets(asked, summary.bucket_unit_ns).Within(summary.time_range));
    }
    Sources sources;
    for (const LiveChunk& chunk : *stock_.chunks) {
      if (!chunk->summary().time_range.Overlaps(range) || chunk.IsErasedWhole()) continue;
      VARVE_ASSIGN(sources.emplace_back(), chunk.Open(cache_));
    }
    for (const auto& head : stock_.heads) {
      if (head->time_range.Overlaps(range)) sources.push_back(OpenSource(head));
    }
    return sources;
  }

  const Stock stock_;
  Cache& cache_;
};

}  // namespace

std::shared_ptr<const Snapshot> MakeSnapshot(Stock stock, Cache& cache) {
  return std::make_shared<const StoredSnapshot>(std::move(stock), cache);
}

}  // namespace varve::engine
