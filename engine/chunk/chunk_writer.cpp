#include "engine/chunk/chunk_writer.h"

#include "compression/zstd_frame.h"

namespace varve::engine {
namespace {

// Bounds memory where no two series share their times.
constexpr size_t kMaxTimelinesRemembered = 200'000;

}  // namespace

ChunkWriter::ChunkWriter(std::unique_ptr<WritableFile> file, compression::Effort effort,
                         std::span<const Label> labels, std::span<const StoredMetric> metrics)
    : effort_(effort),
      labels_(labels),
      metrics_(metrics),
      postings_(labels.size()),
      file_(std::move(file)) {}

Status ChunkWriter::Start() {
  Bytes header;
  kChunkFormat.PutHeader(header);
  return file_.Append(header.view()).status();
}

size_t ChunkWriter::PlaceGroup(const RowGroup& group) {
  std::unique_lock lock(mutex_);
  const uint32_t first_row = std::exchange(summary_.rows, summary_.rows + group.row_count());
  const size_t number = groups_.size();
  groups_.push_back({first_row, static_cast<uint32_t>(group.row_count())});
  lock.unlock();
  for (uint32_t row = 0; row < group.row_count(); ++row) {
    for (const uint32_t label : group.LabelsOf(row)) postings_[label].Add(first_row + row);
  }
  return number;
}

Result<uint64_t> ChunkWriter::InternTimeline(std::span<const Timestamp> times,
                                             TimelineEncoder& encoder) {
  const Fingerprint fingerprint = FingerprintOfArray(times);
  std::unique_lock lock(mutex_);
  auto known = timelines_.find(fingerprint);
  if (known != timelines_.end()) return known->second;

  lock.unlock();
  const std::string_view timeline = encoder.Encode(times, effort_);
  lock.lock();
  known = timelines_.find(fingerprint);
  if (known != timelines_.end()) return known->second;
  if (timelines_.size() == kMaxTimelinesRemembered) timelines_.clear();
  VARVE_ASSIGN(const Extent extent, file_.Append(timeline));
  return timelines_[fingerprint] = extent.offset;
}

Status ChunkWriter::AddGroup(size_t number, const RowGroup& group, std::string_view columns,
                             const SeriesTotals& totals) {
  Bytes index;
  group.Encode(index);
  Bytes frame;
  compression::CompressFrame(index.view(), frame);

  const std::lock_guard lock(mutex_);
  summary_.Include(totals);
  VARVE_ASSIGN(const Extent extent, file_.Append(columns));
  groups_[number].columns_offset = extent.offset;
  VARVE_ASSIGN(groups_[number].index, file_.Append(frame.view()));
  return {};
}

Result<uint64_t> ChunkWriter::Finish(SegmentRange segments, int64_t tier_ns) {
  VARVE_ASSIGN(const std::vector<LabelsSection::Name> names, AppendPostings());
  Bytes metrics;
  MetricsSection::Encode(metrics_, metrics);
  Bytes labels;
  LabelsSection::Encode(labels_, names, labels);
  Bytes groups;
  GroupsSection::Encode(groups_, groups);

  summary_.segments = segments;
  summary_.tier_ns = tier_ns;
  summary_.names = labels_.size() + metrics_.size();
  summary_.name_bytes = labels.size() + metrics.size();
  summary_.draft = effort_ == compression::Effort::kFast;
  Footer footer{summary_};
  VARVE_ASSIGN(footer.labels, AppendFrame(labels.view()));
  VARVE_ASSIGN(footer.groups, AppendFrame(groups.view()));
  VARVE_ASSIGN(footer.metrics, AppendFrame(metrics.view()));

  Bytes tail;
  footer.Put(tail);
  PutFixed(static_cast<uint8_t>(tail.size()), tail);
  VARVE_TRY(file_.Append(tail.view()).status());
  return file_.Finish();
}

Result<Extent> ChunkWriter::AppendFrame(std::string_view raw) {
  Bytes frame;
  compression::CompressFrame(raw, frame);
  return file_.Append(frame.view());
}

Result<std::vector<LabelsSection::Name>> ChunkWriter::AppendPostings() {
  std::vector<LabelsSection::Name> names;
  Bytes section;
  Bytes list;
  for (uint32_t first = 0, end = 0; first < labels_.size(); first = end) {
    section.clear();
    for (; end < labels_.size() && labels_[end].name == labels_[first].name; ++end) {
      list.clear();
      postings_[end].Serialize(list);
      PutText(list.view(), section);
    }
    VARVE_ASSIGN(const Extent extent, AppendFrame(section.view()));
    names.push_back({first, end - first, extent});
  }
  return names;
}

}  // namespace varve::engine
