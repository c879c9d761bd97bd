#pragma once

#include <cstdint>

#include "compression/wire.h"
#include "engine/base/time.h"

namespace varve::engine {

// The log segments whose writes something holds. Both ends are included.
struct SegmentRange {
  uint64_t first = 0;
  uint64_t last = 0;

  bool operator==(const SegmentRange&) const = default;
};

// Totals over some series.
struct SeriesTotals {
  TimeRange time_range = TimeRange::Empty();  // With the whole span of each bucket.
  Timestamp latest_start = kMinTimestamp;     // By this time every series has had a sample.
  Timestamp earliest_end = kMaxTimestamp;     // From this time on, every series still has one.
  uint64_t series = 0;
  uint64_t samples = 0;
  uint64_t buckets = 0;
  int64_t bucket_unit_ns = 0;          // A common multiple of their widths.
  uint64_t heaviest_series_bytes = 0;  // Decoded.

  void Include(const SeriesTotals& other);
  bool operator==(const SeriesTotals&) const = default;
};

// What is known of a chunk without opening it: enough to skip it in a query and to plan merges.
struct ChunkSummary : SeriesTotals {
  // A chunk either holds a stretch of the log, or was made for a tier. In that case it is older
  // than all chunks of the log, and shares no series and time with another of its kind.
  SegmentRange segments;
  int64_t tier_ns = 0;
  uint64_t rows = 0;
  uint64_t names = 0;  // Labels and metrics in its dictionary.
  uint64_t name_bytes = 0;
  bool draft = false;  // Packed for speed. A rewrite makes it smaller.

  void Put(Bytes& out) const;
  static ChunkSummary Read(WireReader& reader);
  bool operator==(const ChunkSummary&) const = default;
};

}  // namespace varve::engine
