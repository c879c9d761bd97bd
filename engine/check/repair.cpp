#include <fmt/format.h>

#include <algorithm>

#include "engine/base/error.h"
#include "engine/check/examiner.h"
#include "engine/check/files.h"
#include "engine/check/mend.h"
#include "engine/check/salvage.h"
#include "engine/store/identity.h"
#include "engine/store/live_chunk.h"

namespace varve::engine {
namespace {

// Writes new chunks from what can be read, of chunks and of the log alike. One new manifest then
// commits them all, so until Commit no data has changed.
class Repairer final : public Examiner {
 public:
  using Examiner::Examiner;

  bool has_changes() const { return has_changes_; }
  bool lost_manifest() const { return lost_manifest_; }
  AggregateRecords& aggregates() { return manifest_.aggregates; }

  // In place of Examine: plans a folder that holds nothing.
  Status Vacate() {
    VARVE_ASSIGN(const std::vector<uint64_t> segments, NumbersOf(folder().log));
    manifest_.sealed_through = segments.empty() ? 0 : segments.back();
    return {};
  }

  Status Commit() {
    VARVE_ASSIGN(const std::vector<std::string> dropped, DroppedFiles());
    VARVE_TRY(SetAside(folder(), folder().manifest.path()).status());
    std::vector<std::optional<std::string>> copies;
    for (const std::string& path : dropped) {
      VARVE_ASSIGN(copies.emplace_back(), SetAside(folder(), path));
    }
    std::ranges::sort(manifest_.chunks, IsReadBefore, &Manifest::Entry::record);
    VARVE_TRY(folder().manifest.Replace(manifest_.Encode().view()));
    // A copy lacks what the disk could not read this time, so each original takes its place.
    for (size_t i = 0; i < dropped.size(); ++i) {
      if (copies[i]) VARVE_TRY(folder().file_system().Rename(dropped[i], *copies[i]));
    }
    return {};
  }

 private:
  // A start does without either of them.
  Status OnSmallFile(const SmallFile& file) override {
    VARVE_TRY(SetAside(folder(), file.path()).status());
    VARVE_TRY(folder().file_system().Remove(file.path()));
    return file.SyncName();
  }

  Status OnCensus(const Census& census) override {
    manifest_ = census.moment.manifest;
    has_changes_ = lost_manifest_ = !census.faults.empty();
    // An unlisted chunk is not written over: it may be the only copy of something.
    VARVE_ASSIGN(const std::vector<uint64_t> numbers, NumbersOf(folder().chunks));
    if (!numbers.empty()) manifest_.next_chunk = std::max(manifest_.next_chunk, numbers.back() + 1);
    return folder().file_system().CreateDirectories(folder().chunks.directory());
  }

  Status OnChunk(const ChunkRecord& record, const ChunkDamage& damage) override {
    has_changes_ = true;
    VARVE_ASSIGN(const std::optional<ChunkRecord> salvaged,
                 Salvage(folder().chunks, record, damage, manifest_.next_chunk++, threads_));
    if (salvaged) {
      manifest_.chunks.push_back({*salvaged, manifest_.Find(record.number)->tombstones});
    }
    std::erase_if(manifest_.chunks,
                  [&](auto& chunk) { return chunk.record.number == record.number; });
    const auto count = [](const ChunkRecord& of) {
      return of.summary.samples + of.summary.buckets;
    };
    reporter().Note(fmt::format("Salvaged {} of the {} samples in {}.",
                                salvaged ? count(*salvaged) : 0, count(record),
                                folder().chunks.PathOf(record.number)));
    return {};
  }

  // Sound segments stay in the log, unless a damaged one follows: the log is sealed in order.
  Status OnSegment(uint64_t number, const SegmentContent& content) override {
    unsealed_.emplace_back(number, content.head);
    if (content.faults.empty()) return {};
    has_changes_ = true;
    for (const auto& [segment, head] : std::exchange(unsealed_, {})) {
      manifest_.sealed_through = segment;
      if (!head) continue;
      VARVE_ASSIGN(const ChunkRecord sealed,
                   Seal(head, segment, folder().chunks, manifest_.next_chunk++, threads_));
      manifest_.chunks.push_back({sealed});
    }
    reporter().Note(fmt::format("Salvaged {} samples from {}.",
                                content.head ? content.head->samples : 0, content.path));
    return {};
  }

  // Those that a start would remove, under the new manifest.
  Result<std::vector<std::string>> DroppedFiles() const {
    VARVE_ASSIGN(const std::vector<uint64_t> chunks, NumbersOf(folder().chunks));
    VARVE_ASSIGN(const std::vector<uint64_t> segments, NumbersOf(folder().log));
    std::vector<std::string> paths;
    for (const uint64_t number : chunks) {
      if (manifest_.Find(number) == nullptr) paths.push_back(folder().chunks.PathOf(number));
    }
    for (const uint64_t number : segments) {
      if (number <= manifest_.sealed_through) paths.push_back(folder().log.PathOf(number));
    }
    return paths;
  }

  ThreadPool threads_;
  Manifest manifest_;
  bool has_changes_ = false;
  bool lost_manifest_ = false;
  std::vector<std::pair<uint64_t, std::shared_ptr<const HeadView>>> unsealed_;
};

Status RefuseLaterVersion(const DataFolder& folder) {
  const Result<FileImage> image = FileImage::Read(folder.file_system(), folder.manifest.path());
  if (!image.ok() || !folder.manifest.IsOfLaterVersion(image->bytes.view())) return {};
  return Error(StatusCode::kUnprocessable, "a newer Varve wrote {}, so repair it with that one",
               folder.manifest.path());
}

// What is left must not replace a backup of what there was.
Status RenewIdentity(const DataFolder& folder) {
  VARVE_TRY(SetAside(folder, folder.identity.path()).status());
  return Identity::New().Write(folder.identity);
}

// Only the lost manifest knew whose steps they are, and which still equal their expression.
Status SetStepsAside(const DataFolder& steps, Reporter& reporter) {
  Repairer repairer(steps, reporter);
  VARVE_TRY(repairer.Vacate());
  VARVE_TRY(repairer.Commit());
  reporter.Note(fmt::format(
      "The steps of all aggregates are set aside in {}/damaged, final ones too: only the manifest "
      "could tell them apart. They will be computed again from the samples that are left.",
      steps.path));
  return {};
}

void ReportOnAggregates(const AggregateRecords& aggregates, bool steps_lost, Reporter& reporter) {
  for (const AggregateRecord& record : aggregates.records) {
    const std::string& name = record.aggregate->name;
    if (!record.retired) {
      reporter.Note(
          fmt::format("The aggregate {:?} will be computed again from the samples that are left{}.",
                      name, record.final.empty() ? "" : ", except for its final steps"));
    }
    if (steps_lost && !record.final.empty()) {
      reporter.FinalStepsAtRisk(name, record.StepsIn(record.final.Hull()));
    }
  }
}

// The order of the commits lets an interrupted repair be run again, and never leaves a folder that
// opens and trusts a step which is gone.
Status RepairBoth(const DataFolder& folder, const DataFolder& steps, Reporter& reporter,
                  CheckTally& found) {
  Repairer outer(folder, reporter);
  VARVE_TRY(outer.Examine(found));
  VARVE_ASSIGN(const bool has_steps, outer.HasSteps());
  Repairer inner(steps, reporter);
  if (has_steps && !outer.lost_manifest()) VARVE_TRY(inner.Examine(found));
  if (!outer.has_changes() && !inner.has_changes()) return EnsureIdentity(folder.identity);

  VARVE_TRY(RenewIdentity(folder));
  if (has_steps && outer.lost_manifest()) VARVE_TRY(SetStepsAside(steps, reporter));
  ReportOnAggregates(outer.aggregates(), inner.has_changes(), reporter);
  ForgetStoredSteps(outer.aggregates());
  VARVE_TRY(outer.Commit());
  return inner.has_changes() ? inner.Commit() : Status();
}

}  // namespace

Result<RepairTally> RepairFolder(FileSystem& file_system, const std::string& directory,
                                 Reporter& reporter, RepairOptions options) {
  const DataFolder folder(file_system, directory);
  const DataFolder steps = StepsOf(folder);
  VARVE_TRY(RequireData(folder));
  VARVE_ASSIGN(const auto lock, file_system.Lock(folder.lock_path));

  RepairTally tally;
  for (const DataFolder* each : {&folder, &steps}) {
    VARVE_TRY(RefuseLaterVersion(*each));
    if (!options.mend) continue;
    VARVE_ASSIGN(const size_t mended, MendFiles(*each, reporter));
    tally.mended_files += mended;
  }
  CheckTally found;
  VARVE_TRY(RepairBoth(folder, steps, reporter, found));
  tally.damaged_files = found.damaged_files;
  return tally;
}

}  // namespace varve::engine
