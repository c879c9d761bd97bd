#include "engine/check/salvage.h"

#include "engine/chunk/chunk_source.h"
#include "engine/head/head_source.h"
#include "engine/merge/rewrite.h"

namespace varve::engine {
namespace {

// For each damaged column, its runs of blocks that can be read.
using Runs = std::map<ChunkDamage::Column, std::vector<TimeRanges>>;

Runs RunsOf(const ChunkDamage& damage) {
  Runs runs;
  for (const auto& [column, lost] : damage.lost_times) {
    std::vector<TimeRanges>& of_column = runs[column];
    for (const TimeRange& run : TimeRanges::AllBut(lost)) of_column.emplace_back(run);
  }
  return runs;
}

// A reader decodes all between the first and last time that it keeps. So a damaged chunk is read as
// several sources: the first has each column's first run, the second each one's second, and so on.
// They serve only to be rewritten whole.
class RunSource final : public ChunkSource {
 public:
  RunSource(const ChunkSource& whole, const ChunkDamage& damage, const Runs& runs, size_t run)
      : ChunkSource(whole), damage_(damage), runs_(runs), run_(run) {}

  bool AllPresentIn(TimeRange) const override { return false; }

  Status Collect(std::span<const uint32_t> rows, const MetricMask& wanted, std::optional<TimeRange>,
                 Hits& hits) const override {
    for (const uint32_t row : rows) {
      if (damage_.lost_rows.contains(row)) continue;
      const size_t first_hit = hits.series.size();
      VARVE_TRY(ChunkSource::Collect({&row, 1}, wanted, std::nullopt, hits));
      size_t kept = first_hit;
      for (size_t i = first_hit; i < hits.series.size(); ++i) {
        if (!Narrow(row, hits.series[i], hits.parts[i])) continue;
        hits.series[kept] = hits.series[i];
        hits.parts[kept++] = hits.parts[i];
      }
      hits.series.resize(kept);
      hits.parts.resize(kept);
    }
    return {};
  }

 private:
  // Narrows the part to this source's run. False if it has none.
  bool Narrow(uint32_t row, const Series& series, Part& part) const {
    const auto metric = static_cast<uint32_t>(&MetricOf(series) - metrics().data());
    const auto damaged = runs_.find({row, metric, part.holds_buckets});
    if (damaged == runs_.end()) return run_ == 0;
    if (run_ >= damaged->second.size()) return false;
    part.kept = &damaged->second[run_];
    return true;
  }

  const ChunkDamage& damage_;
  const Runs& runs_;
  const size_t run_;
};

}  // namespace

Result<std::optional<ChunkRecord>> Salvage(const NumberedFiles& files, const ChunkRecord& record,
                                           const ChunkDamage& damage, uint64_t number,
                                           ThreadPool& threads) {
  if (damage.all_lost) return std::nullopt;
  Cache cache(kWalkCacheBytes);
  const auto chunk = std::make_shared<const Chunk>(files, cache, record);
  VARVE_ASSIGN(const auto contents, chunk->Contents(cache));
  const ChunkSource whole(chunk, contents, cache);

  const Runs runs = RunsOf(damage);
  size_t most_runs = 1;
  for (const auto& [column, of_column] : runs) most_runs = std::max(most_runs, of_column.size());
  RewriteOrder order{.effort = compression::Effort::kBest,
                     .segments = record.summary.segments,
                     .tier_ns = record.summary.tier_ns};
  for (size_t run = 0; run < most_runs; ++run) {
    order.sources.push_back(std::make_shared<RunSource>(whole, damage, runs, run));
  }
  return Rewrite(order, files, number, threads);
}

Result<ChunkRecord> Seal(std::shared_ptr<const HeadView> head, uint64_t segment,
                         const NumberedFiles& files, uint64_t number, ThreadPool& threads) {
  const RewriteOrder order{.sources = {OpenSource(std::move(head))},
                           .effort = compression::Effort::kFast,
                           .segments = {segment, segment}};
  VARVE_ASSIGN(const std::optional<ChunkRecord> record, Rewrite(order, files, number, threads));
  return *record;
}

}  // namespace varve::engine
