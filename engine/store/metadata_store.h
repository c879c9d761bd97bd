#pragma once

#include <map>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "engine/base/folder.h"
#include "engine/model/metric.h"

namespace varve::engine {

// What senders declared about their metrics. Thread-safe.
class MetadataStore {
 public:
  // Room for a few hundred thousand families. The file is rewritten whole on each change.
  static constexpr size_t kMaxBytes = 32 << 20;

  explicit MetadataStore(const SmallFile& file) : file_(file) {}

  Status Load();
  // As in Database. Fails with kLimit past kMaxBytes.
  Status Update(std::span<const MetricMetadata> updates);
  std::vector<MetricMetadata> All() const;

 private:
  const SmallFile& file_;
  mutable std::mutex mutex_;
  std::map<std::string, MetricMetadata> by_name_;
};

}  // namespace varve::engine
