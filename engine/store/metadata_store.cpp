#include "engine/store/metadata_store.h"

#include <algorithm>
#include <ranges>

#include "compression/wire.h"
#include "engine/base/error.h"

namespace varve::engine {
namespace {

// The stored order. The scope follows them.
constexpr std::array kFields = {&MetricMetadata::name, &MetricMetadata::type, &MetricMetadata::help,
                                &MetricMetadata::unit};

}  // namespace

bool MetadataSet::Add(std::string_view encoded) {
  WireReader reader(encoded);
  while (!reader.empty()) {
    MetricMetadata metadata;
    for (const auto field : kFields) metadata.*field = reader.Text();
    by_scope[std::string(reader.Text())][metadata.name] = metadata;
  }
  return reader.ok();
}

void MetadataSet::Set(std::span<const MetricMetadata> updates, std::string_view scope) {
  auto& by_name = by_scope[std::string(scope)];
  for (const MetricMetadata& metadata : updates) by_name[metadata.name] = metadata;
}

Bytes MetadataSet::Encode() const {
  Bytes bytes;
  for (const auto& [scope, by_name] : by_scope) {
    for (const auto& [name, metadata] : by_name) {
      for (const auto field : kFields) PutText(metadata.*field, bytes);
      PutText(scope, bytes);
    }
  }
  return bytes;
}

std::vector<MetricMetadata> MetadataSet::In(std::string_view scope) const {
  const auto found = by_scope.find(scope);
  if (found == by_scope.end()) return {};
  return {std::from_range, std::views::values(found->second)};
}

std::vector<std::string> MetadataSet::Scopes() const {
  return {std::from_range, std::views::keys(by_scope)};
}

Status MetadataStore::Load() {
  const Result<std::string> bytes = file_.Read();
  if (!bytes.ok())
    return bytes.status().code() == StatusCode::kNotFound ? Status() : bytes.status();
  const std::lock_guard lock(mutex_);
  if (all_.Add(*bytes)) return {};
  return Damage(file_.path(), FileFormat::kHeaderBytes, "it is malformed");
}

Status MetadataStore::Update(std::span<const MetricMetadata> updates, std::string_view scope) {
  const std::lock_guard lock(mutex_);
  const auto present = all_.by_scope.find(scope);
  const auto is_known = [&](const MetricMetadata& metadata) {
    if (present == all_.by_scope.end()) return false;
    const auto known = present->second.find(metadata.name);
    return known != present->second.end() && known->second == metadata;
  };
  if (std::ranges::all_of(updates, is_known)) return {};

  MetadataSet updated = all_;
  updated.Set(updates, scope);
  const Bytes bytes = updated.Encode();
  if (bytes.size() > kMaxBytes) {
    return Error(StatusCode::kLimit, "metric metadata would pass the limit of {} MiB in all",
                 kMaxBytes >> 20);
  }
  const Status stored = file_.Replace(bytes.view());
  if (!stored.ok()) return {StatusCode::kUnavailable, std::string(stored.message())};
  all_ = std::move(updated);
  return {};
}

std::vector<MetricMetadata> MetadataStore::In(std::string_view scope) const {
  const std::lock_guard lock(mutex_);
  return all_.In(scope);
}

std::vector<std::string> MetadataStore::Scopes() const {
  const std::lock_guard lock(mutex_);
  return all_.Scopes();
}

}  // namespace varve::engine
