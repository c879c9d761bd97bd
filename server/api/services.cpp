#include "server/api/services.h"

#include <algorithm>

namespace varve::server {
namespace {

// The largest batch of InfluxDB's JavaScript client is 50 MB.
constexpr uint64_t kLeastMaxBodyBytes = uint64_t{64} << 20;
constexpr uint64_t kMostMaxBodyBytes = uint64_t{256} << 20;
// Enough that a few slow queries do not hold up a dashboard.
constexpr size_t kMinLightQueries = 8;

// A pool keeps what a core uses at once: a large write of a few MiB, and one being received.
size_t IdleBytes(const ApiOptions& options) {
  return std::min(AvailableCores() * (size_t{16} << 20), options.body_budget_bytes / 4);
}

size_t BatchBytes(const engine::WriteBatch& batch) {
  return batch.points.capacity() * sizeof(engine::WriteBatch::Point) +
         batch.words.capacity() * sizeof(engine::Word) + batch.text_pool.capacity();
}

}  // namespace

ApiOptions ApiOptions::ForMemory(uint64_t memory_bytes) {
  const uint64_t eighth = memory_bytes / 8;
  const size_t light_queries = std::max(kMinLightQueries, 2 * AvailableCores());
  return {
      .memory_bytes = memory_bytes,
      .max_body_bytes = std::clamp(eighth, kLeastMaxBodyBytes, kMostMaxBodyBytes),
      // The other half of their eighth is for what they are decoded to.
      .body_budget_bytes = eighth / 2,
      .light_queries = light_queries,
      .light_query_bytes = eighth / light_queries,
      .query_limits = {.max_memory_bytes = 2 * eighth},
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
      config(std::move(first_config), options.exposure),
      bodies{MemoryBudget(options.body_budget_bytes), BufferPool(IdleBytes(options))},
      batches(IdleBytes(options), BatchBytes),
      // The budget's outsider is the last of them.
      light_queries((options.light_queries - 1) * options.light_query_bytes),
      reply_buffers(IdleBytes(options) / 4) {}

}  // namespace varve::server
