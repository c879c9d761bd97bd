#pragma once

#include <map>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/base/folder.h"
#include "engine/model/metric.h"

namespace varve::engine {

// What senders declared about their metrics.
struct MetadataSet {
  // Adds what Encode gave. False if that is malformed.
  bool Add(std::string_view encoded);
  void Set(std::span<const MetricMetadata> updates, std::string_view scope);
  Bytes Encode() const;
  // As in Database.
  std::vector<MetricMetadata> In(std::string_view scope) const;
  std::vector<std::string> Scopes() const;

  std::map<std::string, std::map<std::string, MetricMetadata>, std::less<>> by_scope;
};

// Keeps that in a file. Thread-safe.
class MetadataStore {
 public:
  // Room for a few hundred thousand families. The file is rewritten whole on each change.
  static constexpr size_t kMaxBytes = 32 << 20;

  explicit MetadataStore(const SmallFile& file) : file_(file) {}

  Status Load();
  // As in Database. Fails with kLimit past kMaxBytes.
  Status Update(std::span<const MetricMetadata> updates, std::string_view scope);
  std::vector<MetricMetadata> In(std::string_view scope) const;
  std::vector<std::string> Scopes() const;

 private:
  const SmallFile& file_;
  mutable std::mutex mutex_;
  MetadataSet all_;
};

}  // namespace varve::engine
