#include "engine/backup/backup.h"

#include <algorithm>

#include "engine/backup/folder_copy.h"
#include "engine/base/error.h"
#include "engine/check/files.h"
#include "engine/log/segment.h"
#include "engine/store/identity.h"

namespace varve::engine {
namespace {

Status Refusal(const DataFolder& destination, std::string_view reason) {
  return Error(StatusCode::kUnprocessable, "{} {}: back up into a new or empty folder",
               destination.path, reason);
}

Result<bool> IsEmpty(const DataFolder& folder) {
  VARVE_ASSIGN(const std::vector<std::string> names, folder.file_system().List(folder.path));
  // A mount point has the first, and a backup that was interrupted at once leaves the others.
  return std::ranges::all_of(names, [](const std::string& name) {
    return name == "lost+found" || name == "LOCK" || name == "ID.new";
  });
}

// An empty one for a folder that has none yet.
Result<Manifest> ManifestOf(const DataFolder& destination) {
  Result<Manifest> manifest = Manifest::Read(destination.manifest);
  if (manifest.status().code() == StatusCode::kNotFound) return Manifest();
  if (manifest.status().code() != StatusCode::kCorruption) return manifest;
  return Refusal(destination, fmt::format("is damaged ({})", manifest.status().message()));
}

Result<bool> HasWritesAfter(const DataFolder& folder, uint64_t segment) {
  VARVE_ASSIGN(const Manifest manifest, ManifestOf(folder));
  VARVE_ASSIGN(const std::vector<SegmentImage> log, ReadLog(folder.log, segment));
  const auto has_records = [](const SegmentImage& image) {
    return image.file.bytes.size() > SegmentHeader::kBytes;
  };
  return manifest.sealed_through > segment || std::ranges::any_of(log, has_records);
}

// The identity that the destination has, or is to have. Fails unless it may be written over.
Result<Identity> Admit(const DataFolder& destination, const Identity& source) {
  const Result<Identity> found = Identity::Read(destination.identity);
  if (found.status().code() == StatusCode::kNotFound) {
    VARVE_ASSIGN(const bool empty, IsEmpty(destination));
    if (!empty) return Refusal(destination, "is neither empty nor a backup");
    return Identity{source.database, 0};
  }
  if (found.status().code() == StatusCode::kCorruption) {
    return Refusal(destination, fmt::format("is damaged ({})", found.status().message()));
  }
  VARVE_TRY(found.status());
  if (found->database != source.database) {
    return Refusal(destination, "holds another database, or this one from before a repair");
  }
  VARVE_ASSIGN(const bool written, HasWritesAfter(destination, found->copied_through.value_or(0)));
  if (written || !found->copied_through) {
    return Refusal(destination, "has taken writes of its own, which a backup would erase");
  }
  return *found;
}

Status RequireFile(const SmallFile& file) {
  const Status read = file.Read().status();
  return read.code() == StatusCode::kNotFound ? Damage(file.path(), 0, "the file is missing")
                                              : read;
}

Result<Identity> IdentityOfSource(const DataFolder& source) {
  VARVE_TRY(RequireData(source));
  VARVE_TRY(RequireFile(source.manifest));
  VARVE_TRY(RequireFile(source.identity));
  return Identity::Read(source.identity);
}

// Both moments lie under one outer manifest. The steps' is the later, so it has every step that
// this manifest calls final, and none of an aggregate that it does not know.
Status Stage(const DataFolder& source, FolderCopy& samples, FolderCopy& steps) {
  const DataFolder source_steps = StepsOf(source);
  return UntilUndisturbed(source, [&]() -> Result<bool> {
    VARVE_ASSIGN(const Moment outer, Moment::Of(source));
    Moment inner;
    if (outer.manifest.aggregates.has_folder) {
      VARVE_TRY(RequireFile(source_steps.manifest));
      VARVE_ASSIGN(inner, Moment::Of(source_steps));
    }
    VARVE_ASSIGN(const bool lasts, outer.Lasts(source));
    if (!lasts) return false;
    VARVE_ASSIGN(const bool has_steps, steps.StageChunks(inner));
    VARVE_ASSIGN(const bool has_samples, samples.StageChunks(outer));
    if (!has_steps || !has_samples) return false;
    VARVE_TRY(steps.StageRest(inner));
    VARVE_TRY(samples.StageRest(outer));
    return true;
  });
}

// For the time between the two commits. Only a server that ran on the backup leaves stored steps.
Status DistrustSteps(const DataFolder& destination, Manifest present) {
  const Bytes before = present.Encode();
  ForgetStoredSteps(present.aggregates);
  const Bytes after = present.Encode();
  return before.view() == after.view() ? Status() : destination.manifest.Replace(after.view());
}

}  // namespace

Result<BackupTally> BackUp(FileSystem& file_system, const std::string& source,
                           const std::string& destination) {
  const DataFolder from(file_system, source);
  const DataFolder to(file_system, destination);
  VARVE_ASSIGN(const Identity original, IdentityOfSource(from));
  VARVE_TRY(file_system.CreateDirectories(to.path));
  // Once before the lock, whose file must not be left in a folder that is refused.
  VARVE_TRY(Admit(to, original).status());
  VARVE_ASSIGN(const auto lock, file_system.Lock(to.lock_path));
  VARVE_ASSIGN(Identity identity, Admit(to, original));
  VARVE_TRY(identity.Write(to.identity));

  const DataFolder steps_from = StepsOf(from);
  const DataFolder steps_to = StepsOf(to);
  VARVE_ASSIGN(const Manifest present, ManifestOf(to));
  VARVE_ASSIGN(const Manifest present_steps, ManifestOf(steps_to));
  FolderCopy samples(from, to, present);
  FolderCopy steps(steps_from, steps_to, present_steps);
  if (const Status staged = Stage(from, samples, steps); !staged.ok()) {
    samples.Abandon();
    steps.Abandon();
    return staged;
  }
  // The writes in the log have outdated steps, which no replay will notice now that it is sealed.
  ForgetStoredSteps(samples.manifest().aggregates);

  BackupTally tally;
  VARVE_ASSIGN(const bool had_steps, HoldsData(steps_to));
  if (had_steps || samples.manifest().aggregates.has_folder) {
    VARVE_TRY(DistrustSteps(to, present));
    VARVE_TRY(steps.Commit(tally));
  }
  identity.copied_through = samples.manifest().sealed_through;
  VARVE_TRY(identity.Write(to.identity));
  VARVE_TRY(samples.Commit(tally));
  return tally;
}

}  // namespace varve::engine
