#pragma once

#include <cstdint>

#include "compression/wire.h"
#include "engine/base/time.h"

namespace varve::engine {

// The log segments whose writes something holds. Both ends are included.
struct SegmentRange {
  uint64_t first = 0;
  uint64_t last = 0;

  bool Contains(SegmentRange other) const { return first <= other.first && other.last <= last; }
};

// Totals over some series.
struct SeriesTotals {
  TimeRange time_range = TimeRange::Empty();
  Timestamp latest_start = kMinTimestamp;  // By this time every series has had a sample.
  Timestamp earliest_end = kMaxTimestamp;  // From this time on, every series still has one.
  uint64_t series = 0;
  uint64_t samples = 0;
  uint64_t heaviest_series_bytes = 0;  // Decoded.

  void Include(const SeriesTotals& other);
};

// What is known of a chunk without opening it: enough to skip it in a query and to plan merges.
struct ChunkSummary : SeriesTotals {
  SegmentRange segments;
  uint64_t rows = 0;
  uint64_t names = 0;  // Labels and metrics in its dictionary.
  uint64_t name_bytes = 0;
  bool draft = false;  // Packed for speed. A rewrite makes it smaller.

  void Put(Bytes& out) const;
  static ChunkSummary Read(WireReader& reader);
};

}  // namespace varve::engine
