#include "engine/store/metadata_store.h"

#include <algorithm>

#include "compression/wire.h"
#include "engine/base/error.h"

namespace varve::engine {
namespace {

// The stored order.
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
    by_name_[metadata.name] = metadata;
  }
  return reader.ok() ? Status() : Damage(file_.path(), FileFormat::kHeaderBytes, "it is malformed");
}

Status MetadataStore::Update(std::span<const MetricMetadata> updates) {
  const std::lock_guard lock(mutex_);
  const auto is_known = [this](const MetricMetadata& metadata) {
    const auto known = by_name_.find(metadata.name);
    return known != by_name_.end() && known->second == metadata;
  };
  if (std::ranges::all_of(updates, is_known)) return {};

  auto updated = by_name_;
  for (const MetricMetadata& metadata : updates) updated[metadata.name] = metadata;
  Bytes bytes;
  for (const auto& [name, metadata] : updated) {
    for (const auto field : kFields) PutText(metadata.*field, bytes);
  }
  if (bytes.size() > kMaxBytes) {
    return Error(StatusCode::kLimit, "metric metadata would pass the limit of {} MiB in all",
                 kMaxBytes >> 20);
  }
  Status stored = file_.Prepare(bytes.view());
  if (stored.ok()) stored = file_.Publish();
  if (!stored.ok()) return {StatusCode::kUnavailable, std::string(stored.message())};
  by_name_ = std::move(updated);
  return {};
}

std::vector<MetricMetadata> MetadataStore::All() const {
  const std::lock_guard lock(mutex_);
  std::vector<MetricMetadata> all;
  all.reserve(by_name_.size());
  for (const auto& [name, metadata] : by_name_) all.push_back(metadata);
  return all;
}

}  // namespace varve::engine
