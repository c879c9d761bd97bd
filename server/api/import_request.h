#pragma once

// The parameters and the reply of /api/v1/import.

#include <string_view>

#include "server/api/call.h"
#include "server/import/import.h"

namespace varve::server {

// Reads `body`, and stores it in its turn.
Result<ImportReport> RunImport(Call& call, std::string_view database, Body& body,
                               engine::WriteBatch& batch);
// `summary` is the error, should some lines have been refused.
Status SendImportReport(Call& call, const ImportReport& report, std::string_view summary);

}  // namespace varve::server
