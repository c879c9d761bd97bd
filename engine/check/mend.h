#pragma once

#include "engine/check/reporter.h"
#include "engine/store/data_folder.h"

namespace varve::engine {

// Where a checksum fails, tries each flipped bit, and in a short stretch each changed byte, until
// it matches again. With 64 bits and at most a million tries, a match is the original. Such files
// are set aside and replaced, and their number is returned. Requires: the folder is locked.
Result<size_t> MendFiles(const DataFolder& folder, Reporter& reporter);

}  // namespace varve::engine
