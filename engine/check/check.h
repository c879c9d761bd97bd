#pragma once

// Finds damage in a data folder, and puts it right as far as that can be done.

#include <cstdint>
#include <string>

#include "engine/base/file_system.h"
#include "engine/check/reporter.h"

namespace varve::engine {

struct CheckTally {
  size_t files = 0;          // Chunks and log segments.
  uint64_t samples = 0;      // That they should hold, deleted ones and buckets included.
  size_t damaged_files = 0;  // Of any kind.
};

// Verifies every checksum and decodes everything. It changes nothing, and a server may be running.
// Damage is no failure; a folder without data is kNotFound.
Result<CheckTally> CheckFolder(FileSystem& file_system, const std::string& directory,
                               Reporter& reporter);

struct RepairOptions {
  // Whether single changed bytes are looked for by their checksums.
  bool mend = true;
};

struct RepairTally {
  size_t mended_files = 0;   // Given back exactly.
  size_t damaged_files = 0;  // Replaced by what could be read of them, or dropped.
};

// Leaves a folder that opens and is sound. Each file that it replaces or drops is first copied into
// `damaged/`. After an interruption it can be run again. Fails with kUnavailable while a server
// holds the folder.
Result<RepairTally> RepairFolder(FileSystem& file_system, const std::string& directory,
                                 Reporter& reporter, RepairOptions options = {});

}  // namespace varve::engine
