#include "engine/check/examiner.h"

#include "engine/check/files.h"
#include "engine/store/identity.h"
#include "engine/store/metadata_store.h"

namespace varve::engine {

Status Examiner::Examine(CheckTally& tally) {
  VARVE_TRY(ExamineSmallFile(folder_.identity, Identity::Read(folder_.identity).status(), tally));
  VARVE_TRY(ExamineSmallFile(folder_.metadata, MetadataStore(folder_.metadata).Load(), tally));

  VARVE_ASSIGN(const Census census, Census::Of(folder_));
  census.Report(reporter_);
  tally.damaged_files += census.faults.size();
  expects_steps_ = census.moment.manifest.aggregates.has_folder;
  VARVE_TRY(OnCensus(census));

  for (const Manifest::Entry& chunk : census.moment.manifest.chunks) {
    VARVE_TRY(ExamineChunk(census, chunk.record, tally));
  }
  for (std::span log = census.moment.log; !log.empty(); log = log.subspan(1)) {
    const SegmentContent content = SegmentContent::Of(log);
    content.Report(reporter_);
    ++tally.files;
    tally.samples += content.head ? content.head->samples : 0;
    tally.damaged_files += content.faults.empty() ? 0 : 1;
    VARVE_TRY(OnSegment(log.front().number, content));
  }
  return {};
}

Result<bool> Examiner::HasSteps() const {
  if (expects_steps_) return true;
  return HoldsData(StepsOf(folder_));
}

Status Examiner::ExamineSmallFile(const SmallFile& file, const Status& read, CheckTally& tally) {
  if (read.code() == StatusCode::kNotFound) return {};
  if (read.code() != StatusCode::kCorruption) return read;
  reporter_.Fault(read.message());
  ++tally.damaged_files;
  return OnSmallFile(file);
}

Status Examiner::ExamineChunk(const Census& census, const ChunkRecord& record, CheckTally& tally) {
  VARVE_ASSIGN(const ChunkDamage damage, ChunkDamage::Find(folder_.chunks, record));
  if (!damage.empty() && census.faults.empty()) {
    // A running server may have merged it away.
    VARVE_ASSIGN(const bool listed, IsListed(folder_, record.number));
    if (!listed) return {};
  }
  ++tally.files;
  tally.samples += record.summary.samples + record.summary.buckets;
  if (damage.empty()) return {};
  ++tally.damaged_files;
  VARVE_TRY(Report(folder_.chunks, record, damage, reporter_));
  return OnChunk(record, damage);
}

Result<CheckTally> CheckFolder(FileSystem& file_system, const std::string& directory,
                               Reporter& reporter) {
  const DataFolder folder(file_system, directory);
  VARVE_TRY(RequireData(folder));
  CheckTally tally;
  Examiner samples(folder, reporter);
  VARVE_TRY(samples.Examine(tally));
  VARVE_ASSIGN(const bool has_steps, samples.HasSteps());
  const DataFolder steps = StepsOf(folder);
  if (has_steps) VARVE_TRY(Examiner(steps, reporter).Examine(tally));
  return tally;
}

}  // namespace varve::engine
