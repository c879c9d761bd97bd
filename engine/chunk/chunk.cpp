#include "engine/chunk/chunk.h"

#include <algorithm>

#include "compression/zstd_frame.h"

namespace varve::engine {

size_t ChunkContents::memory_bytes() const {
  return metrics.bytes.capacity() + metrics.metrics.capacity() * sizeof(StoredMetric) +
         labels.bytes.capacity() + labels.labels.capacity() * sizeof(Label) +
         labels.names.capacity() * sizeof(LabelsSection::Name) + groups.bytes.capacity() +
         groups.groups.capacity() * sizeof(GroupsSection::Group);
}

Chunk::Chunk(const NumberedFiles& files, Cache& shared_cache, const ChunkRecord& record)
    : files_(files),
      shared_cache_(shared_cache),
      record_(record),
      file_(files.file_system(), files.PathOf(record.number), record.number, record.file_bytes) {}

Chunk::~Chunk() {
  shared_cache_.EraseFile(record_.number);
  if (retired_) files_.Discard(record_.number);
}

Status Chunk::ReadMetrics(MetricsSection& out) const {
  VARVE_ASSIGN(const Footer footer, ReadFooter());
  return ReadSection(footer.metrics, out);
}

Result<std::shared_ptr<const ChunkContents>> Chunk::Contents(Cache& cache) const {
  const auto load = [this](ChunkContents& contents) -> Status {
    VARVE_ASSIGN(const Footer footer, ReadFooter());
    VARVE_TRY(ReadSection(footer.metrics, contents.metrics));
    VARVE_TRY(ReadSection(footer.labels, contents.labels));
    VARVE_TRY(ReadSection(footer.groups, contents.groups));

    const LabelsSection::Name* measurements = contents.labels.Find(kMeasurementLabel);
    if (measurements == nullptr) return Malformed(footer.labels);
    for (const StoredMetric& metric : contents.metrics.metrics) {
      if (metric.measurement_label >= measurements->label_count) return Malformed(footer.metrics);
    }
    const GroupsSection::Group& last = contents.groups.groups.back();
    return last.first_row + last.row_count == summary().rows ? Status() : Malformed(footer.groups);
  };
  return cache.GetOrLoad<ChunkContents>({record_.number, 0, kCachedContents}, load);
}

Result<std::shared_ptr<const PostingsSection>> Chunk::Postings(const LabelsSection::Name& name,
                                                               Cache& cache) const {
  const auto load = [&](PostingsSection& postings) -> Status {
    VARVE_TRY(ReadSection(name.postings, postings));
    return postings.lists.size() == name.label_count ? Status() : Malformed(name.postings);
  };
  return cache.GetOrLoad<PostingsSection>({record_.number, name.postings.offset, kCachedPostings},
                                          load);
}

Result<std::shared_ptr<const RowGroup>> Chunk::Rows(const ChunkContents& contents,
                                                    const GroupsSection::Group& group,
                                                    Cache& cache) const {
  const auto load = [&](RowGroup& rows) -> Status {
    Bytes bytes;
    VARVE_TRY(ReadFrame(group.index, bytes));
    const RowGroup::Context context{group.columns_offset, group.row_count,
                                    contents.labels.labels.size(), contents.metrics.metrics.size()};
    return rows.Decode(bytes.view(), context) ? Status() : Malformed(group.index);
  };
  return cache.GetOrLoad<RowGroup>({record_.number, group.index.offset, kCachedRowGroup}, load);
}

Result<Footer> Chunk::ReadFooter() const {
  Bytes bytes;
  VARVE_TRY(file_.Read({0, FileFormat::kHeaderBytes}, bytes));
  VARVE_TRY(kChunkFormat.CheckHeader(bytes.view(), file_.path()));

  const uint64_t tail_size = std::min<uint64_t>(file_.size(), UINT8_MAX + 1);
  const Extent tail{file_.size() - tail_size, tail_size};
  VARVE_TRY(file_.Read(tail, bytes));
  const auto size = static_cast<uint8_t>(bytes.back());
  if (size >= tail_size) return Malformed(tail);
  WireReader reader(bytes.view().substr(tail_size - 1 - size, size));
  const Footer footer = Footer::Read(reader);
  if (!reader.done()) return Malformed(tail);

  Bytes expected;
  summary().Put(expected);
  if (!bytes.view().substr(tail_size - 1 - size).starts_with(expected.view())) {
    return file_.Damaged(tail.offset, "it is not the chunk that the manifest lists");
  }
  return footer;
}

Status Chunk::ReadFrame(Extent extent, Bytes& out) const {
  Bytes frame;
  VARVE_TRY(file_.Read(extent, frame));
  return compression::DecompressFrame(frame.view(), UINT32_MAX, out) ? Status() : Malformed(extent);
}

template <typename Section>
Status Chunk::ReadSection(Extent extent, Section& out) const {
  VARVE_TRY(ReadFrame(extent, out.bytes));
  return out.Decode() ? Status() : Malformed(extent);
}

Status Chunk::Malformed(Extent extent) const {
  return file_.Damaged(extent.offset, "a part of the index is malformed");
}

}  // namespace varve::engine
