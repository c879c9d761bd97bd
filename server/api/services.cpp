#include "server/api/services.h"

#include <algorithm>

namespace varve::server {
namespace {

// Five times the largest batch of InfluxDB's JavaScript client.
constexpr uint64_t kMostMaxBodyBytes = uint64_t{256} << 20;
// What Telegraf's and Prometheus's default batches take, even if every series is new.
constexpr uint64_t kSmallWriteBytes = uint64_t{2} << 20;
// Enough that a few slow queries do not hold up a dashboard.
constexpr size_t kMinLightQueries = 8;

// A pool holds what a core uses at once: a few large writes of a few MiB.
size_t PoolBytes(const ApiOptions& options) {
  return std::min<uint64_t>(AvailableCores() * (size_t{32} << 20), options.memory_bytes / 64);
}

size_t BatchBytes(const engine::WriteBatch& batch) {
  return batch.points.capacity() * sizeof(engine::WriteBatch::Point) +
         batch.words.capacity() * sizeof(engine::Word) + batch.text_pool.capacity();
}

}  // namespace

ApiOptions ApiOptions::ForMemory(uint64_t memory_bytes) {
  const size_t light_queries = std::max(kMinLightQueries, 2 * AvailableCores());
  return {
      .memory_bytes = memory_bytes,
      .max_body_bytes = std::min(memory_bytes / 4, kMostMaxBodyBytes),
      .max_write_bytes = memory_bytes / 4,
      .light_queries = light_queries,
      .light_query_bytes = memory_bytes / 8 / light_queries,
      .query_limits = {.max_memory_bytes = memory_bytes / 4},
  };
}

void AnnouncedDatabases::Add(std::string_view name) {
  constexpr size_t kMaxNames = 1000;
  constexpr size_t kMaxNameLength = 255;  // InfluxDB's.
  const std::lock_guard lock(mutex_);
  if (names_.size() < kMaxNames && name.size() <= kMaxNameLength) names_.emplace(name);
}

std::set<std::string> AnnouncedDatabases::names() const {
  const std::lock_guard lock(mutex_);
  return names_;
}

Services::Services(const ApiOptions& api_options, Config first_config)
    : options(api_options),
      start_time(options.clock->Now()),
      scraper(options.memory_bytes, *options.clock),
      config(std::move(first_config), options.exposure, scraper),
      heavy_request(0, std::max(options.max_write_bytes, options.query_limits.max_memory_bytes)),
      bodies{.small = MemoryBudget(options.memory_bytes / 64,
                                   std::min(options.memory_bytes / 64, kSmallWriteBytes)),
             .large = MemoryBudget(options.memory_bytes / 32, options.memory_bytes / 16),
             .huge = heavy_request,
             .buffers = BufferPool(PoolBytes(options))},
      batches(PoolBytes(options) / 2, BatchBytes),
      light_queries(options.light_queries * options.light_query_bytes),
      long_parameters(options.memory_bytes / 64, SIZE_MAX),
      reply_buffers(PoolBytes(options) / 4) {}

}  // namespace varve::server
