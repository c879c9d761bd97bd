#pragma once

#include <cstdint>
#include <string>

#include "engine/base/file_system.h"

namespace varve::engine {

struct BackupTally {
  size_t chunks = 0;  // In the backup.
  uint64_t bytes = 0;
  size_t new_chunks = 0;  // Those of them that it did not have.
  uint64_t new_bytes = 0;
};

// Makes `destination` a data folder that holds what `source` held at one moment of the call: every
// write acknowledged before it, and of any other all or nothing. A server may be running on the
// source, which is only read. Until the backup is complete and verified, the one before stands.
//
// Fails with kCorruption if the source is damaged, with kUnavailable if the destination is in use,
// and with kUnprocessable unless that is new, empty, or a backup of this database with no writes
// of its own.
Result<BackupTally> BackUp(FileSystem& file_system, const std::string& source,
                           const std::string& destination);

}  // namespace varve::engine
