#include "engine/chunk/chunk.h"

#include <algorithm>

#include "compression/zstd_frame.h"
#include "engine/index/postings.h"

namespace varve::engine {
namespace {

bool IsPossible(const ChunkSummary& summary) {
  return summary.series > 0 && !summary.time_range.empty() && summary.tier_ns >= 0 &&
         summary.segments.first <= summary.segments.last &&
         (summary.buckets == 0 ? summary.bucket_unit_ns == 0 : summary.bucket_unit_ns > 0);
}

Result<Footer> FooterOf(const PagedFile& file) {
  // Damage to the first page must cost only what lies on it.
  Bytes bytes;
  const Status header = file.Read({0, FileFormat::kHeaderBytes}, bytes);
  if (header.code() != StatusCode::kCorruption) {
    VARVE_TRY(header);
    VARVE_TRY(kChunkFormat.CheckHeader(bytes.view(), file.path()));
  }

  if (file.size() == 0) return header;
  const uint64_t end = file.size() - 1;
  VARVE_TRY(file.Read({end, 1}, bytes));
  const uint64_t size = std::min<uint64_t>(static_cast<uint8_t>(bytes[0]), end);
  VARVE_TRY(file.Read({end - size, size}, bytes));
  WireReader reader(bytes.view());
  const Footer footer = Footer::Read(reader);
  if (!reader.done() || !IsPossible(footer.summary))
    return file.Damaged(end - size, "its footer is malformed");
  return footer;
}

}  // namespace

Result<ChunkRecord> ChunkRecord::Read(const NumberedFiles& files, uint64_t number) {
  const std::string path = files.PathOf(number);
  VARVE_ASSIGN(const uint64_t file_bytes, files.file_system().Size(path));
  VARVE_ASSIGN(const Footer footer,
               FooterOf({ReaderOf(files.file_system(), path), path, number, file_bytes}));
  return ChunkRecord{number, file_bytes, footer.summary};
}

size_t ChunkContents::memory_bytes() const {
  return metrics.bytes.capacity() + metrics.metrics.capacity() * sizeof(StoredMetric) +
         labels.bytes.capacity() + labels.labels.capacity() * sizeof(Label) +
         labels.names.capacity() * sizeof(LabelsSection::Name) + groups.bytes.capacity() +
         groups.groups.capacity() * sizeof(GroupsSection::Group);
}

Chunk::Chunk(const NumberedFiles& files, Cache& shared_cache, const ChunkRecord& record,
             Checksums checksums)
    : files_(&files),
      shared_cache_(shared_cache),
      record_(record),
      file_(ReaderOf(files.file_system(), files.PathOf(record.number)), files.PathOf(record.number),
            record.number, record.file_bytes, checksums) {}

Chunk::Chunk(ReadAt read_at, std::string name, Cache& shared_cache, const ChunkRecord& record)
    : shared_cache_(shared_cache),
      record_(record),
      file_(std::move(read_at), std::move(name), record.number, record.file_bytes) {}

Chunk::~Chunk() {
  shared_cache_.EraseFile(record_.number);
  if (retired_) files_->Discard(record_.number);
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
    for (const GroupsSection::Group& group : contents.groups.groups) {
      if (group.row_count == 0 || group.row_count > RowGroup::kMaxRows)
        return Malformed(footer.groups);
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

Result<RowSet> Chunk::RowsIn(const LabelsSection::Name& name, const PostingsSection& postings,
                             std::span<const uint32_t> labels) const {
  RowUnion rows;
  for (const uint32_t label : labels) {
    if (!rows.AddSerialized(postings.lists[label])) return Malformed(name.postings);
  }
  return std::move(rows).Finish();
}

Result<std::shared_ptr<const RowGroup>> Chunk::Rows(const ChunkContents& contents,
                                                    const GroupsSection::Group& group,
                                                    Cache& cache) const {
  const auto load = [&](RowGroup& rows) -> Status {
    Bytes bytes;
    VARVE_TRY(ReadFrame(group.index, bytes));
    const RowGroup::Context context{group.columns_offset, group.row_count,
                                    contents.labels.labels.size(), contents.metrics.metrics.size(),
                                    summary().buckets > 0};
    return rows.Decode(bytes.view(), context) ? Status() : Malformed(group.index);
  };
  return cache.GetOrLoad<RowGroup>({record_.number, group.index.offset, kCachedRowGroup}, load);
}

Result<Footer> Chunk::ReadFooter() const {
  VARVE_ASSIGN(const Footer footer, FooterOf(file_));
  if (footer.summary == summary()) return footer;
  return file_.Damaged(file_.size(), "it is not the chunk that the manifest lists");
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
