#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "engine/base/latency_histogram.h"
#include "engine/base/time.h"

namespace varve::engine {

// The kinds of background work. A purge rewrites a chunk without what was erased from it.
enum JobKind : uint8_t {
  kSealJob,
  kMergeJob,
  kDownsampleJob,
  kExpireJob,
  kPurgeJob,
  kMaterializeJob
};
inline constexpr std::array<std::string_view, 6> kJobNames = {"seal",   "merge", "downsample",
                                                              "expire", "purge", "materialize"};

// The engine's state and, since it was opened, its work.
struct Statistics {
  struct Job {
    uint64_t runs = 0;
    uint64_t failures = 0;
    double busy_seconds = 0;
    // Heads to seal, chunks to merge or purge, levels of policies, or aggregates to go through.
    uint64_t backlog = 0;
    std::optional<Timestamp> last_run;  // When a step last succeeded.
    std::string last_error;             // Empty once a later step has succeeded.
  };

  uint64_t samples_written = 0;
  uint64_t samples_written_expired = 0;  // Older than all that their policy keeps.
  uint64_t log_bytes_written = 0;
  LatencyHistogram::Reading log_sync;

  uint64_t head_rows = 0;
  uint64_t head_samples = 0;
  uint64_t head_bytes = 0;            // Unsealed samples and their labels.
  uint64_t lingering_head_bytes = 0;  // The same, sealed but still held by readers.
  uint64_t cache_bytes = 0;
  uint64_t cache_hits = 0;
  uint64_t cache_misses = 0;

  uint64_t log_disk_bytes = 0;
  uint64_t chunks = 0;
  uint64_t chunk_disk_bytes = 0;
  uint64_t chunk_samples = 0;
  uint64_t chunk_buckets = 0;
  uint64_t aggregate_disk_bytes = 0;
  uint64_t reserved_disk_bytes = 0;  // Held back so that deletes work on a full disk.
  uint64_t max_disk_bytes = UINT64_MAX;
  TimeRange time_range = TimeRange::Empty();  // Of all samples, sealed or not.

  std::array<Job, kJobNames.size()> jobs;  // By JobKind.
};

}  // namespace varve::engine
