#include "tests/recovery/folder.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/log/segment.h"
#include "engine/store/data_folder.h"

namespace varve::engine::test {

void Findings::Loss(const Series& series, TimeRange times, Certainty certainty) {
  (certainty == Certainty::kSure ? sure
                                 : guessed)[LabelsOf({series.metric, VisibleTags(series.tags)})]
      .Add(times);
}

bool Findings::Blames(std::string_view path) const {
  return std::ranges::any_of(faults, [&](const std::string& fault) {
    return fault.starts_with(path) && fault.contains("at offset");
  });
}

bool Findings::Covers(const Labels& series, Timestamp time) const {
  const auto has = [&](const std::map<Labels, TimeRanges>& losses) {
    return losses.contains(series) && losses.at(series).Contains(time);
  };
  return has(sure) || has(guessed) || unnamed.Contains(time);
}

Result<std::unique_ptr<Database>> Machine::TryOpen(const std::string& folder) {
  options.directory = folder;
  options.background_work = false;
  options.file_system = &disk;
  options.clock = &clock;
  return Database::Open(options);
}

Result<Content> Machine::TryRead(const std::string& folder) {
  VARVE_ASSIGN(const auto database, TryOpen(folder));
  return ReadAll(*database->TakeSnapshot());
}

DiskImage Machine::Files() {
  DiskImage image = disk.Synced();
  std::erase_if(image, [this](const auto& file) { return !disk.Size(file.first).ok(); });
  return image;
}

Findings Machine::Check(const std::string& folder) {
  Findings findings;
  const uint64_t history = disk.history();
  const CheckTally tally = Must(CheckFolder(disk, folder, findings));
  REQUIRE(disk.history() == history);
  REQUIRE((tally.damaged_files == 0) == findings.faults.empty());
  return findings;
}

Findings Machine::Repair(RepairOptions how) {
  Findings findings;
  Must(RepairFolder(disk, kData, findings, how));
  for (const std::string& fault : Check().faults) REQUIRE(fault == "");
  return findings;
}

Result<Content> ReadAll(const Snapshot& snapshot) {
  const Selector everything;
  VARVE_ASSIGN(const auto selection, snapshot.Select({&everything, 1}, {}));
  const auto reader = selection->NewReader(SIZE_MAX);
  Content content;
  for (size_t i = 0; i < selection->series().size(); ++i) {
    VARVE_TRY(reader->ReadNumbers(i, {}).status());
    VARVE_ASSIGN(const TypedSamples typed, reader->ReadTyped(i, {}));
    Samples samples = SamplesOf(typed);
    for (const Bucket& b : typed.buckets) {
      samples[b.last_time] = Text(fmt::format("{} {} {} {}", b.count, b.sum, b.min, b.max));
    }
    if (!samples.empty()) content[LabelsOf(selection->series()[i])] = std::move(samples);
  }
  return content;
}

void Write(Database& database, const std::vector<Point>& points, Content* model) {
  REQUIRE(Must(TryWrite(database, points)).points_stored == points.size());
  if (model != nullptr) Apply(points, *model);
}

std::vector<std::string> PathsIn(const DiskImage& image, const std::string& prefix) {
  std::vector<std::string> paths;
  for (const auto& [path, bytes] : image) {
    if (path.starts_with(prefix)) paths.push_back(path);
  }
  return paths;
}

DiskImage Flipped(DiskImage image, const std::string& path, size_t offset, int bits) {
  char& byte = image.at(path).at(offset);
  byte = static_cast<char>(byte ^ bits);
  return image;
}

DiskImage FolderWithRecords(const std::vector<std::string>& payloads) {
  MemoryDisk disk;
  const DataFolder folder(disk, kData);
  Must(folder.manifest.Replace(Manifest().Encode().view()));
  SegmentWriter segment = Must(SegmentWriter::Create(folder.log, 1, 0));
  for (const std::string& payload : payloads) {
    if (!payload.empty()) segment.Add({payload});
  }
  Must(segment.Sync());
  Must(segment.Close());
  return disk.Synced();
}

std::vector<std::string> PayloadsOf(std::string_view segment) {
  std::vector<std::string> payloads;
  const uint64_t salt = SegmentHeader::Parse(segment).salt;
  for (size_t offset = SegmentHeader::kBytes; offset < segment.size();) {
    const std::string_view payload = RecordAt(segment, offset, salt).value_or("");
    if (!payload.empty()) payloads.emplace_back(payload);
    offset += kRecordFrameBytes + payload.size();
  }
  return payloads;
}

std::optional<DiskImage> FolderWithChunk(std::string_view content) {
  MemoryDisk disk;
  const DataFolder folder(disk, kData);
  PagedWriter writer(Must(disk.Create(folder.chunks.PathOf(1))));
  Must(writer.Append(content));
  Must(writer.Finish());
  Must(disk.SyncDirectory(folder.chunks.directory()));
  const Result<ChunkRecord> record = ChunkRecord::Read(folder.chunks, 1);
  if (!record.ok()) {
    REQUIRE(record.status().code() == StatusCode::kCorruption);
    return std::nullopt;
  }
  const Manifest manifest{
      .sealed_through = record->summary.segments.last, .next_chunk = 2, .chunks = {{*record}}};
  Must(folder.manifest.Replace(manifest.Encode().view()));
  return disk.Synced();
}

std::vector<std::string> SampleChunks() {
  Machine machine;
  machine.options.retention.policies = {{Named("old"), kHour, {{kMinute, kForever}}}};
  const auto database = machine.Open();
  std::vector<std::string> contents;
  const auto add_chunks = [&] {
    Must(database->Compact());
    const DiskImage image = machine.Files();
    for (const std::string& path : PathsIn(image, kData + "/chunks/")) {
      // Each is one page.
      contents.push_back(image.at(path).substr(0, image.at(path).size() - sizeof(uint64_t)));
    }
  };
  Write(*database, {{"m,a=1,b=2", {{"x", Float(0.5)}, {"s", Text("text")}}, 5},
                    {"m,a=1,b=2", {{"x", Integer(4)}, {"on", {ValueType::kBoolean, 1}}}, 9},
                    {"n,a=2", {{"", Float(kStale)}}, -4}});
  add_chunks();
  Write(*database, Every(kSecond, "old,a=1", 1, 3 * kMinute, One));
  Write(*database, Every(1, "long", 1, 8000, One));
  add_chunks();
  return contents;
}

bool RequireRepairable(const DiskImage& image) {
  Machine machine(image);
  const bool sound = machine.Check().faults.empty();
  if (!sound) machine.Repair();
  const auto database = machine.Open();
  const Content content = Must(ReadAll(*database->TakeSnapshot()));
  Must(database->Compact());
  REQUIRE(Must(ReadAll(*database->TakeSnapshot())) == content);
  REQUIRE(machine.Check().faults.empty());
  return sound;
}

}  // namespace varve::engine::test
