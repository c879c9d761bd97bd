#pragma once

#include <memory>
#include <vector>

#include "engine/head/head.h"
#include "engine/snapshot.h"
#include "engine/store/live_chunk.h"

namespace varve::engine {

// All that is stored at one moment. The heads are in log order, and come after the chunks.
struct Stock {
  // As Snapshot::Extent. With a `tier_ns`, that tier's chunks and coarser ones are left out.
  Result<TimeRange> Extent(const Tombstone& scope, Cache& cache, int64_t tier_ns = 0) const;
  // From the first to the last time of anything in it.
  TimeRange Hull() const;
  // What a read of `asked` needs: a bucket is read whole, with any samples that came late for it.
  TimeRange WithBuckets(TimeRange asked) const;
  // Borrows the stock.
  SourceWalk SourcesIn(TimeRange range, Cache& cache) const;

  std::shared_ptr<const Chunks> chunks;
  std::vector<std::shared_ptr<const HeadView>> heads;
};

// A snapshot that reads some sources in turn.
class WalkingSnapshot : public Snapshot {
 public:
  Result<std::unique_ptr<Selection>> Select(std::span<const Selector> selectors,
                                            const SelectOptions& options) const final;
  Result<std::vector<std::string>> LabelNames(std::span<const Selector> selectors,
                                              const LookupOptions& options) const final;
  Result<std::vector<std::string>> LabelValues(std::string_view name,
                                               std::span<const Selector> selectors,
                                               const LookupOptions& options) const final;

 private:
  // Those that hold what is asked for. No selector asks for all series.
  virtual Result<SourceWalk> Walk(std::span<const Selector> selectors, TimeRange range) const = 0;
  // As LabelTextsIn.
  virtual Result<std::vector<std::string>> List(std::optional<std::string_view> name,
                                                std::span<const Selector> selectors,
                                                const LookupOptions& options) const;
};

std::shared_ptr<const Snapshot> MakeSnapshot(Stock stock, Cache& cache);

}  // namespace varve::engine
