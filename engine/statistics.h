#pragma once

#include <cstdint>

#include "engine/base/latency_histogram.h"
#include "engine/base/time.h"

namespace varve::engine {

// The engine's state and, since it was opened, its work.
struct Statistics {
  struct Job {
    uint64_t runs = 0;
    uint64_t failures = 0;
    double busy_seconds = 0;
    uint64_t backlog = 0;  // Heads waiting to be sealed, or chunks due to be merged.
  };

  uint64_t samples_written = 0;
  uint64_t log_bytes_written = 0;
  LatencyHistogram::Reading log_sync;

  uint64_t head_rows = 0;
  uint64_t head_bytes = 0;  // Unsealed samples and their labels.
  uint64_t cache_bytes = 0;
  uint64_t cache_hits = 0;
  uint64_t cache_misses = 0;

  uint64_t log_disk_bytes = 0;
  uint64_t chunks = 0;
  uint64_t chunk_disk_bytes = 0;
  uint64_t chunk_samples = 0;
  TimeRange time_range = TimeRange::Empty();  // Of all samples, sealed or not.

  Job seal;
  Job merge;
};

}  // namespace varve::engine
