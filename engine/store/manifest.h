#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "engine/aggregate/record.h"
#include "engine/base/folder.h"
#include "engine/chunk/chunk.h"
#include "engine/erase/tombstone.h"
#include "engine/retention/grace.h"

namespace varve::engine {

// Says which chunks are live, what was erased from them, and where in the log they end. Replacing
// it commits a delete or a step of background work.
struct Manifest {
  struct Entry {
    ChunkRecord record;
    Tombstones tombstones;
  };

  static SmallFile FileIn(FileSystem& file_system, const std::string& directory);
  static Result<Manifest> Read(const SmallFile& file);
  static Manifest Read(WireReader& reader);  // To its end.
  Bytes Encode() const;
  // Null if the chunk is not listed.
  const Entry* Find(uint64_t chunk) const;

  uint64_t sealed_through = 0;  // The last segment that the chunks hold.
  uint64_t next_chunk = 1;      // No number is published twice.
  ClockMark clock;
  AggregateRecords aggregates;
  std::vector<Entry> chunks;  // In the order of reading.
};

// Reads the manifest, or starts one in a folder that has no data, and removes the chunk files that
// it does not list.
Result<Manifest> OpenManifest(const SmallFile& file, const NumberedFiles& chunk_files,
                              const NumberedFiles& log_files);

}  // namespace varve::engine
