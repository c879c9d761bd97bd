#pragma once

// What requests share. Every member is thread-safe.

#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <mutex>
#include <set>
#include <string>
#include <string_view>

#include "engine/base/latency_histogram.h"
#include "engine/base/thread_pool.h"
#include "engine/base/time.h"
#include "engine/write_batch.h"
#include "query/query.h"
#include "server/config/live_config.h"
#include "server/http/body.h"
#include "server/http/http_server.h"
#include "server/http/memory_budget.h"
#include "server/http/pool.h"
#include "server/import/sequencer.h"

namespace varve::server {

struct ApiOptions {
  // Divides the server's memory. Half of it is left for the engine. docs/limits.md has the table.
  static ApiOptions ForMemory(uint64_t memory_bytes);

  uint64_t memory_bytes = 0;
  size_t max_body_bytes = 0;   // Of one write, as sent and as decompressed.
  size_t max_write_bytes = 0;  // All the memory that one write takes.

  // Reads run side by side, each within `light_query_bytes`. One that needs more starts again
  // within `query_limits`, as the one heavy request.
  size_t light_queries = 0;
  size_t light_query_bytes = 0;
  query::Limits query_limits;
  // Waiting included. This is Prometheus's default.
  std::chrono::nanoseconds query_timeout = std::chrono::minutes(2);

  Exposure exposure = Exposure::kLoopback;
  const Clock* clock = &SystemClock();
};

enum class Protocol : uint8_t { kLine, kRemoteWrite, kOtlp, kImport };
inline constexpr auto kProtocolNames =
    std::to_array<std::string_view>({"line", "remote_write", "otlp", "import"});

struct IngestCounters {
  std::atomic<uint64_t> bytes = 0;
  std::atomic<uint64_t> stored = 0;
  std::atomic<uint64_t> refused = 0;
  std::atomic<uint64_t> failures = 0;
  LatencyHistogram duration;
};

enum class ReadKind : uint8_t { kInstant, kRange, kLookup, kExport };
inline constexpr auto kReadKindNames =
    std::to_array<std::string_view>({"instant", "range", "lookup", "export"});

struct ReadCounters {
  std::atomic<uint64_t> failures = 0;
  LatencyHistogram duration;
};

// The names given to CREATE DATABASE. It creates nothing, but clients look for them afterwards.
class AnnouncedDatabases {
 public:
  void Add(std::string_view name);
  std::set<std::string> names() const;

 private:
  mutable std::mutex mutex_;
  std::set<std::string> names_;
};

struct Membership;

struct Services {
  Services(const ApiOptions& api_options, Config first_config);

  const ApiOptions options;
  const Timestamp start_time;
  scrape::Scraper scraper;
  LiveConfig config;
  const Membership* membership = nullptr;  // Null without a bucket. Set before any endpoint runs.

  // For one query or one write that is too large for the other budgets.
  MemoryBudget heavy_request;

  BodySpace bodies;
  Pool<engine::WriteBatch> batches;
  AnnouncedDatabases announced_databases;
  Sequencer import_order;

  MemoryBudget light_queries;
  MemoryBudget long_parameters;  // Of the reads that run or wait.
  ThreadPool threads;
  BufferPool reply_buffers;

  HttpStatistics http;
  std::array<IngestCounters, kProtocolNames.size()> ingest;
  std::atomic<uint64_t> exemplars_skipped = 0;
  std::array<ReadCounters, kReadKindNames.size()> reads;
  std::atomic<uint64_t> reads_running = 0;
};

}  // namespace varve::server
