#include "engine/store/manifest.h"

#include <algorithm>
#include <map>
#include <set>

#include "engine/base/error.h"

namespace varve::engine {
namespace {

Result<Manifest> StartManifest(const SmallFile& file, const NumberedFiles& chunk_files,
                               const NumberedFiles& log_files) {
  for (const NumberedFiles* files : {&chunk_files, &log_files}) {
    VARVE_ASSIGN(const std::vector<uint64_t> numbers, files->List());
    if (numbers.empty()) continue;
    return Error(StatusCode::kCorruption, "{} is missing, but {} holds data", file.path(),
                 files->directory());
  }
  Manifest manifest;
  VARVE_TRY(file.Replace(manifest.Encode().view()));
  return manifest;
}

}  // namespace

SmallFile Manifest::FileIn(FileSystem& file_system, const std::string& directory) {
  return {file_system, directory, "MANIFEST", {"VARVEMAN", 1}};
}

Result<Manifest> Manifest::Read(const SmallFile& file) {
  VARVE_ASSIGN(const std::string bytes, file.Read());
  WireReader reader(bytes);
  Manifest manifest = Read(reader);
  if (!reader.ok()) return Damage(file.path(), FileFormat::kHeaderBytes, "it is malformed");
  return manifest;
}

Manifest Manifest::Read(WireReader& reader) {
  Manifest manifest{
      reader.Varint(), reader.Varint(), {reader.SignedVarint(), reader.SignedVarint()}};
  manifest.aggregates = AggregateRecords::Read(reader);
  Tombstones met;
  while (!reader.empty()) {
    Entry& entry = manifest.chunks.emplace_back(
        Entry{{reader.Varint(), reader.Varint(), ChunkSummary::Read(reader)}});
    for (size_t left = reader.Count(); left > 0; --left) {
      const uint64_t number = reader.Varint();
      if (number >= met.size()) met.push_back(std::make_shared<Tombstone>(Tombstone::Read(reader)));
      entry.tombstones.push_back(met[std::min(number, met.size() - 1)]);
    }
  }
  return manifest;
}

Bytes Manifest::Encode() const {
  Bytes bytes;
  PutVarint(sealed_through, bytes);
  PutVarint(next_chunk, bytes);
  PutSignedVarint(clock.time, bytes);
  PutSignedVarint(clock.distrusted_until, bytes);
  aggregates.Put(bytes);
  std::map<const Tombstone*, size_t> numbers;
  for (const auto& [record, tombstones] : chunks) {
    PutVarint(record.number, bytes);
    PutVarint(record.file_bytes, bytes);
    record.summary.Put(bytes);
    PutVarint(tombstones.size(), bytes);
    for (const auto& tombstone : tombstones) {
      const auto [entry, is_new] = numbers.try_emplace(tombstone.get(), numbers.size());
      PutVarint(entry->second, bytes);
      if (is_new) tombstone->Put(bytes);
    }
  }
  return bytes;
}

const Manifest::Entry* Manifest::Find(uint64_t chunk) const {
  const auto found =
      std::ranges::find(chunks, chunk, [](const Entry& entry) { return entry.record.number; });
  return found == chunks.end() ? nullptr : &*found;
}

Result<Manifest> OpenManifest(const SmallFile& file, const NumberedFiles& chunk_files,
                              const NumberedFiles& log_files) {
  Result<Manifest> manifest = Manifest::Read(file);
  if (manifest.status().code() == StatusCode::kNotFound) {
    return StartManifest(file, chunk_files, log_files);
  }
  VARVE_TRY(manifest.status());
  // The last run may have died between renaming the manifest and syncing that. Nothing that the
  // one before needs may go until this one is durable.
  VARVE_TRY(file.SyncName());

  std::set<uint64_t> live;
  for (const Manifest::Entry& chunk : manifest->chunks) live.insert(chunk.record.number);
  VARVE_ASSIGN(const std::vector<uint64_t> numbers, chunk_files.List());
  // If a listed chunk is missing, an unlisted one may be the only copy of its samples.
  for (const uint64_t number : live) {
    if (std::ranges::binary_search(numbers, number)) continue;
    return Damage(chunk_files.PathOf(number), 0, "the file is missing");
  }
  for (const uint64_t number : numbers) {
    if (!live.contains(number)) chunk_files.Discard(number);
  }
  return manifest;
}

}  // namespace varve::engine
