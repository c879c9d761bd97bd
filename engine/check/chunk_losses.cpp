// Names the series and times that damage to a chunk costs.

#include "engine/check/chunk_damage.h"
#include "engine/chunk/chunk_source.h"
#include "engine/read/extent_finder.h"

namespace varve::engine {
namespace {

// The postings know a row's labels but not its fields, so each field of its measurement is a guess.
void ReportLostRows(const Source& source, const ChunkDamage& damage, TimeRange times,
                    Reporter& reporter) {
  if (damage.lost_rows.empty()) return;
  if (damage.postings_lost) return reporter.UnnamedLoss(times);
  std::multimap<uint32_t, const StoredMetric*> metrics;
  for (const StoredMetric& metric : source.metrics()) {
    metrics.emplace(metric.measurement_label, &metric);
  }
  for (const auto& [row, labels] : damage.lost_rows) {
    if (labels.empty()) continue;
    const Tags tags(source.labels().data(), std::span(labels).subspan(1));
    for (auto [metric, end] = metrics.equal_range(labels[0]); metric != end; ++metric) {
      reporter.Loss({metric->second, tags}, times, Reporter::Certainty::kGuess);
    }
  }
}

Status ReportLostTimes(const Source& source, const ChunkDamage& damage, TimeRange times,
                       Reporter& reporter) {
  ExtentFinder extents(source);
  Hits hits;
  std::optional<uint32_t> collected;
  for (const auto& [column, lost_times] : damage.lost_times) {
    if (std::exchange(collected, column.row) != column.row) {
      hits.Clear();
      VARVE_TRY(source.Collect({&column.row, 1}, {}, std::nullopt, hits));
    }
    size_t hit = 0;
    while (hits.series[hit].metric != &source.metrics()[column.metric] ||
           hits.parts[hit].holds_buckets != column.holds_buckets) {
      ++hit;
    }
    for (TimeRange lost : lost_times) {
      const Result<TimeRange> extent = extents.ExtentIn(hits.parts[hit], lost);
      if (extent.ok() && !extent->empty()) lost = *extent;
      if (column.holds_buckets) lost = WidenToBuckets(lost, source.bucket_unit_ns());
      reporter.Loss(hits.series[hit], lost.Within(times), Reporter::Certainty::kSure);
    }
  }
  return {};
}

}  // namespace

Status Report(const NumberedFiles& files, const ChunkRecord& record, const ChunkDamage& damage,
              Reporter& reporter) {
  for (const Status& fault : damage.faults) reporter.Fault(fault.message());
  const TimeRange times = record.summary.time_range;
  Cache cache(kWalkCacheBytes);
  const Checksums checksums = damage.all_lost ? Checksums::kIgnored : Checksums::kVerified;
  const auto source = OpenSource(std::make_shared<Chunk>(files, cache, record, checksums), cache);
  if (damage.all_lost) {
    reporter.UnnamedLoss(times);
    if (source.ok()) GuessLosses(**source, times, reporter);
    return {};
  }
  VARVE_TRY(source.status());
  ReportLostRows(**source, damage, times, reporter);
  return ReportLostTimes(**source, damage, times, reporter);
}

}  // namespace varve::engine
