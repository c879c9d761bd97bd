#pragma once

// Data folders on a disk in memory, and what checks, repairs and backups make of them.

#include <optional>

#include "engine/backup/backup.h"
#include "engine/check/check.h"
#include "tests/retention/rig.h"

namespace varve::engine::test {

inline const std::string kData = "/data";
inline const std::string kBackup = "/backup";

struct Findings final : Reporter {
  void Fault(std::string_view message) override { faults.emplace_back(message); }
  void Loss(const Series& series, TimeRange times, Certainty certainty) override;
  void UnnamedLoss(TimeRange times) override { unnamed.Add(times); }
  void FinalStepsAtRisk(std::string_view aggregate, TimeRange steps) override {
    final_steps.emplace(aggregate, steps);
  }
  void Note(std::string_view message) override { notes.emplace_back(message); }

  bool Blames(std::string_view path) const;
  // Whether a loss was reported that includes this sample.
  bool Covers(const Labels& series, Timestamp time) const;

  std::vector<std::string> faults;
  std::map<Labels, TimeRanges> sure;
  std::map<Labels, TimeRanges> guessed;
  TimeRanges unnamed;
  std::map<std::string, TimeRange> final_steps;
  std::vector<std::string> notes;
};

struct Machine {
  explicit Machine(const DiskImage& image = {}) : disk(image) {}

  // With no background work, so that only calls change files.
  Result<std::unique_ptr<Database>> TryOpen(const std::string& folder = kData);
  std::unique_ptr<Database> Open(const std::string& folder = kData) {
    return Must(TryOpen(folder));
  }
  // Opens the folder, and reads all of it.
  Result<Content> TryRead(const std::string& folder = kData);

  // What is synced, less the chunks and segments whose removal is not yet.
  DiskImage Files();

  Findings Check(const std::string& folder = kData);
  // Requires that the folder is sound afterwards.
  Findings Repair(RepairOptions how = {.mend = false});
  Result<BackupTally> BackUp() { return engine::BackUp(disk, kData, kBackup); }

  SimulatedClock clock;
  MemoryDisk disk;
  Options options;
};

// A bucket is a text at the time of its last sample: its count, sum, minimum and maximum.
Result<Content> ReadAll(const Snapshot& snapshot);

// Requires that all is stored, and applies it to `model` if there is one.
void Write(Database& database, const std::vector<Point>& points, Content* model = nullptr);

// The paths of the files that start with `prefix`, in order.
std::vector<std::string> PathsIn(const DiskImage& image, const std::string& prefix);
DiskImage Flipped(DiskImage image, const std::string& path, size_t offset, int bits = 0x10);

// A folder with a log of one segment, whose checksums are right whatever the payloads are.
DiskImage FolderWithRecords(const std::vector<std::string>& payloads);
std::vector<std::string> PayloadsOf(std::string_view segment);
// The same for one chunk. Nothing if its footer cannot be read.
std::optional<DiskImage> FolderWithChunk(std::string_view content);
// The content of a few small ones, with every kind of column among them.
std::vector<std::string> SampleChunks();

// Requires what holds of any folder, however malformed: a repair leaves one that can be read and
// compacted, and one that passes the check needs none. Returns whether it passed.
bool RequireRepairable(const DiskImage& image);

}  // namespace varve::engine::test
