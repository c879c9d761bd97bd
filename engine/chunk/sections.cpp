#include "engine/chunk/sections.h"

#include <algorithm>

namespace varve::engine {

void MetricsSection::Encode(std::span<const StoredMetric> metrics, Bytes& out) {
  PutVarint(metrics.size(), out);
  for (const StoredMetric& metric : metrics) PutText(metric.name.value, out);
  uint32_t last_measurement = 0;
  for (const StoredMetric& metric : metrics) {
    PutVarint(metric.name.value.size() - metric.measurement.size(), out);
    PutVarint(metric.spelled, out);
    const uint32_t measurement = metric.measurement_label;
    PutSignedVarint(int64_t{measurement} - std::exchange(last_measurement, measurement), out);
  }
}

bool MetricsSection::Decode() {
  WireReader reader(bytes.view());
  metrics.resize(reader.Count());
  const Fingerprint name_fingerprint = FingerprintOf(kNameLabel);
  for (StoredMetric& metric : metrics) metric.name = {kNameLabel, name_fingerprint, reader.Text()};
  uint64_t measurement = 0;
  for (StoredMetric& metric : metrics) {
    const std::string_view name = metric.name.value;
    const uint64_t suffix_size = reader.Varint();
    if (suffix_size > name.size()) return false;
    metric.measurement = name.substr(0, name.size() - suffix_size);
    metric.field = suffix_size == 0 ? kValueField : name.substr(metric.measurement.size() + 1);
    metric.spelled = reader.Varint() != 0;
    if (!metric.spelled) metric.field = {};
    metric.measurement_label = measurement += reader.SignedVarint();
  }
  return reader.done();
}

void LabelsSection::Encode(std::span<const Label> labels, std::span<const Name> names, Bytes& out) {
  PutVarint(labels.size(), out);
  for (const Name& name : names) {
    PutText(labels[name.first_label].name, out);
    name.postings.Put(out);
    PutVarint(name.label_count, out);
    for (const Label& label : labels.subspan(name.first_label, name.label_count)) {
      PutText(label.value, out);
    }
  }
}

bool LabelsSection::Decode() {
  WireReader reader(bytes.view());
  labels.reserve(reader.Count());
  while (!reader.empty()) {
    const std::string_view name = reader.Text();
    const Fingerprint name_fingerprint = FingerprintOf(name);
    const Extent postings = Extent::Read(reader);
    const uint32_t count = reader.Count();
    if (count == 0) return false;
    names.push_back({static_cast<uint32_t>(labels.size()), count, postings});
    for (size_t i = 0; i < count; ++i) labels.emplace_back(name, name_fingerprint, reader.Text());
  }
  return reader.ok();
}

const LabelsSection::Name* LabelsSection::Find(std::string_view name) const {
  const auto text_of = [this](const Name& entry) { return labels[entry.first_label].name; };
  const auto found = std::ranges::lower_bound(names, name, {}, text_of);
  return found != names.end() && text_of(*found) == name ? &*found : nullptr;
}

bool PostingsSection::Decode() {
  WireReader reader(bytes.view());
  while (!reader.empty()) lists.push_back(reader.Text());
  return reader.ok();
}

void GroupsSection::Encode(std::span<const Group> groups, Bytes& out) {
  for (const Group& group : groups) {
    PutVarint(group.row_count, out);
    PutVarint(group.columns_offset, out);
    group.index.Put(out);
  }
}

bool GroupsSection::Decode() {
  WireReader reader(bytes.view());
  for (uint32_t row = 0; !reader.empty(); row += groups.back().row_count) {
    groups.push_back(
        {row, static_cast<uint32_t>(reader.Varint()), reader.Varint(), Extent::Read(reader)});
  }
  return reader.ok() && !groups.empty();
}

void Footer::Put(Bytes& out) const {
  summary.Put(out);
  for (const Extent& section : {metrics, labels, groups}) section.Put(out);
}

Footer Footer::Read(WireReader& reader) {
  return {ChunkSummary::Read(reader), Extent::Read(reader), Extent::Read(reader),
          Extent::Read(reader)};
}

}  // namespace varve::engine
