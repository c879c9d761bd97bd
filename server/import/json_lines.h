#pragma once

#include "server/import/import.h"

namespace varve::server {

// Import, for the samples and buckets that an export gives with format=jsonl.
Result<ImportReport> ImportJsonLines(std::string_view body, const ImportOptions& options,
                                     engine::WriteBatch& batch, ImportTarget& target);

}  // namespace varve::server
