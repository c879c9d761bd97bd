#include "engine/store/metadata_store.h"

#include <algorithm>

#include "compression/wire.h"
#include "engine/base/error.h"

namespace varve::engine {
namespace {

// The stored order. The scope follows them.
constexpr std::array kFields = {&MetricMetadata::name, &MetricMetadata::type, &MetricMetadata::help,
                                &MetricMetadata::unit};

}  // namespace

Status MetadataStore::Load() {
  const Result<std::string> bytes = file_.Read();
  if (!bytes.ok())
    return bytes.status().code() == StatusCode::kNotFound ? Status() : bytes.status();
  WireReader reader(*bytes);
  const std::lock_guard lock(mutex_);
  while (!reader.empty()) {
    MetricMetadata metadata;
    for (const auto field : kFields) metadata.*field = reader.Text();
    by_scope_[std::string(reader.Text())][metadata.name] = metadata;
  }
  return reader.ok() ? Status() : Damage(file_.path(), FileFormat::kHeaderBytes, "it is malformed");
}

Status MetadataStore::Update(std::span<const MetricMetadata> updates, std::string_view scope) {
  const std::lock_guard lock(mutex_);
  const ByName& present = FindLocked(scope);
  const auto is_known = [&](const MetricMetadata& metadata) {
    const auto known = present.find(metadata.name);
    return known != present.end() && known->second == metadata;
  };
  if (std::ranges::all_of(updates, is_known)) return {};

  auto updated = by_scope_;
  ByName& changed = updated[std::string(scope)];
  for (const MetricMetadata& metadata : updates) changed[metadata.name] = metadata;
  Bytes bytes;
  for (const auto& [its_scope, by_name] : updated) {
    for (const auto& [name, metadata] : by_name) {
      for (const auto field : kFields) PutText(metadata.*field, bytes);
      PutText(its_scope, bytes);
    }
  }
  if (bytes.size() > kMaxBytes) {
    return Error(StatusCode::kLimit, "metric metadata would pass the limit of {} MiB in all",
                 kMaxBytes >> 20);
  }
  const Status stored = file_.Replace(bytes.view());
  if (!stored.ok()) return {StatusCode::kUnavailable, std::string(stored.message())};
  by_scope_ = std::move(updated);
  return {};
}

std::vector<MetricMetadata> MetadataStore::In(std::string_view scope) const {
  const std::lock_guard lock(mutex_);
  std::vector<MetricMetadata> all;
  for (const auto& [name, metadata] : FindLocked(scope)) all.push_back(metadata);
  return all;
}

std::vector<std::string> MetadataStore::Scopes() const {
  const std::lock_guard lock(mutex_);
  std::vector<std::string> scopes;
  scopes.reserve(by_scope_.size());
  for (const auto& [scope, by_name] : by_scope_) scopes.push_back(scope);
  return scopes;
}

const MetadataStore::ByName& MetadataStore::FindLocked(std::string_view scope) const {
  static const ByName kNone;
  const auto found = by_scope_.find(scope);
  return found == by_scope_.end() ? kNone : found->second;
}

}  // namespace varve::engine
