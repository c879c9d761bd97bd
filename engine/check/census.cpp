#include "engine/check/census.h"

#include <algorithm>

#include "engine/base/error.h"
#include "engine/check/files.h"

namespace varve::engine {
namespace {

bool Overlap(SegmentRange a, SegmentRange b) {
  return std::max({a.first, b.first, uint64_t{1}}) <= std::min(a.last, b.last);
}

// Whether a chunk that was written after the manifest holds a part of the log that is otherwise
// missing. That is how a manifest looks that was put back from an earlier time.
Result<bool> IsOutdated(const DataFolder& folder, const Moment& moment) {
  const Manifest& manifest = moment.manifest;
  VARVE_ASSIGN(const std::vector<uint64_t> chunks, NumbersOf(folder.chunks));
  std::vector<SegmentRange> missing;
  for (const auto& [record, tombstones] : manifest.chunks) {
    if (std::ranges::binary_search(chunks, record.number)) continue;
    missing.push_back(record.summary.segments);
  }
  if (!moment.log.empty()) {
    missing.push_back({manifest.sealed_through + 1, moment.log.front().number - 1});
  }

  for (const uint64_t number : chunks) {
    if (number < manifest.next_chunk) continue;
    const Result<ChunkRecord> later = ChunkRecord::Read(folder.chunks, number);
    const auto holds = [&](SegmentRange range) { return Overlap(range, later->summary.segments); };
    if (!later.ok() || std::ranges::none_of(missing, holds)) continue;
    return moment.Lasts(folder);  // A running server may have just moved on.
  }
  return false;
}

// Of two chunks that hold one part of the log, the later was made from the earlier.
Status Rebuild(const DataFolder& folder, Census& census) {
  const Manifest outdated = std::exchange(census.moment.manifest, {});
  Manifest& manifest = census.moment.manifest;
  VARVE_ASSIGN(const std::vector<uint64_t> numbers, NumbersOf(folder.chunks));
  for (const uint64_t number : numbers) {
    manifest.next_chunk = number + 1;
    const Result<ChunkRecord> record = ChunkRecord::Read(folder.chunks, number);
    if (record.status().code() == StatusCode::kCorruption) {
      census.faults.push_back(record.status());
      continue;
    }
    VARVE_TRY(record.status());
    std::erase_if(manifest.chunks, [&](const Manifest::Entry& earlier) {
      return Overlap(earlier.record.summary.segments, record->summary.segments);
    });
    const Manifest::Entry* known = outdated.Find(number);
    manifest.chunks.push_back({*record, known ? known->tombstones : Tombstones()});
    manifest.sealed_through = std::max(manifest.sealed_through, record->summary.segments.last);
  }
  // Segments whose every sample was erased have left no chunk.
  VARVE_ASSIGN(const std::vector<uint64_t> segments, NumbersOf(folder.log));
  if (!segments.empty() && segments.front() > manifest.sealed_through) {
    manifest.sealed_through = segments.front() - 1;
  }
  VARVE_ASSIGN(census.moment.log, ReadLog(folder.log, manifest.sealed_through));
  return {};
}

}  // namespace

Result<Census> Census::Of(const DataFolder& folder) {
  Census census;
  Result<Moment> moment = Moment::Of(folder);
  if (moment.ok()) {
    census.moment = *std::move(moment);
    VARVE_ASSIGN(const bool outdated, IsOutdated(folder, census.moment));
    if (!outdated) return census;
    census.faults = {Damage(folder.manifest.path(), 0, "it is older than the chunks")};
  } else if (moment.status().code() == StatusCode::kNotFound) {
    census.faults = {Damage(folder.manifest.path(), 0, "the file is missing")};
  } else if (moment.status().code() == StatusCode::kCorruption) {
    census.faults = {moment.status()};
  } else {
    return moment.status();
  }
  VARVE_TRY(Rebuild(folder, census));
  return census;
}

void Census::Report(Reporter& reporter) const {
  if (faults.empty()) return;
  reporter.Fault(faults.front().message());
  reporter.Note(
      "The chunks stand in for the manifest. They do not show a missing chunk, or a delete that "
      "was not purged yet: such samples come back.");
  for (const Status& fault : std::span(faults).subspan(1)) {
    reporter.Fault(fault.message());
    reporter.UnnamedLoss(TimeRange());
  }
}

}  // namespace varve::engine
