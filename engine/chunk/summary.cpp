#include "engine/chunk/summary.h"

#include <algorithm>

namespace varve::engine {
namespace {

// The stored order.
template <typename Summary, typename Visit>
void ForEachField(Summary& summary, Visit visit) {
  visit(summary.segments.first, summary.segments.last, summary.tier_ns, summary.time_range.first,
        summary.time_range.last, summary.latest_start, summary.earliest_end, summary.rows,
        summary.series, summary.samples, summary.buckets, summary.bucket_unit_ns,
        summary.heaviest_series_bytes, summary.names, summary.name_bytes, summary.draft);
}

}  // namespace

void SeriesTotals::Include(const SeriesTotals& other) {
  time_range.Include(other.time_range);
  latest_start = std::max(latest_start, other.latest_start);
  earliest_end = std::min(earliest_end, other.earliest_end);
  series += other.series;
  samples += other.samples;
  buckets += other.buckets;
  bucket_unit_ns = CommonMultiple(bucket_unit_ns, other.bucket_unit_ns);
  heaviest_series_bytes = std::max(heaviest_series_bytes, other.heaviest_series_bytes);
}

void ChunkSummary::Put(Bytes& out) const {
  ForEachField(*this, [&](auto... fields) { (PutVarint(fields, out), ...); });
}

ChunkSummary ChunkSummary::Read(WireReader& reader) {
  ChunkSummary summary;
  ForEachField(summary, [&](auto&... fields) { ((fields = reader.Varint()), ...); });
  return summary;
}

}  // namespace varve::engine
