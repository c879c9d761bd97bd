// OpenTelemetry's metrics, named and labelled as Prometheus does by default.

#pragma once

#include <string>

#include "engine/database.h"
#include "server/protocol/ingest.h"

namespace varve::server::otlp {

// Stores an ExportMetricsServiceRequest in protobuf. It fails, and reports, as WriteRemote does.
Result<IngestReport> Write(std::string_view message, std::string_view database_label,
                           engine::WriteBatch& batch, engine::Database& database);

// The protobuf of a request in OTLP's JSON. Fails with kInvalid, and names the place. It takes
// about kJsonGrowth times the size of the text meanwhile.
inline constexpr size_t kJsonGrowth = 12;
Result<std::string> FromJson(std::string_view json);

// The bodies of replies. `cause` is empty unless some points were rejected.
std::string SuccessBody(size_t rejected, std::string_view cause, bool as_json);
std::string FailureBody(std::string_view cause, bool as_json);

}  // namespace varve::server::otlp
