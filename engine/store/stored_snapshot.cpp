#include "engine/store/stored_snapshot.h"

#include "engine/chunk/chunk_source.h"
#include "engine/head/head_source.h"
#include "engine/read/label_lookup.h"
#include "engine/read/selection.h"

namespace varve::engine {
namespace {

class StoredSnapshot final : public Snapshot {
 public:
  StoredSnapshot(std::shared_ptr<const Chunks> chunks,
                 std::vector<std::shared_ptr<const HeadView>> heads, Cache& cache)
      : chunks_(std::move(chunks)), heads_(std::move(heads)), cache_(cache) {}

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
  Result<Sources> SourcesIn(TimeRange range) const {
    Sources sources;
    for (const auto& chunk : *chunks_) {
      if (!chunk->summary().time_range.Overlaps(range)) continue;
      VARVE_ASSIGN(sources.emplace_back(), OpenSource(chunk, cache_));
    }
    for (const auto& head : heads_) {
      if (head->time_range.Overlaps(range)) sources.push_back(OpenSource(head));
    }
    return sources;
  }

  const std::shared_ptr<const Chunks> chunks_;
  const std::vector<std::shared_ptr<const HeadView>> heads_;
  Cache& cache_;
};

}  // namespace

std::shared_ptr<const Snapshot> MakeSnapshot(std::shared_ptr<const Chunks> chunks,
                                             std::vector<std::shared_ptr<const HeadView>> heads,
                                             Cache& cache) {
  return std::make_shared<const StoredSnapshot>(std::move(chunks), std::move(heads), cache);
}

}  // namespace varve::engine
