// OpenTelemetry's metrics, named and labelled as Prometheus does by default.

#pragma once

#include <string>

#include "engine/database.h"
#include "server/protocol/ingest.h"

namespace varve::server::otlp {

struct Options {
  std::string_view database;  // Both are as in RemoteWriteOptions.
  std::span<const engine::Matcher> match;
};

// Stores an ExportMetricsServiceRequest in protobuf. It fails, and reports, as WriteRemote does.
// A target_info that is refused is listed, under the last point of its resource, but not counted.
Result<IngestReport> Write(std::string_view message, const Options& options,
                           engine::WriteBatch& batch, engine::Database& database);

// The protobuf of a request in OTLP's JSON. Fails with kInvalid, and names the place. It is usually
// shorter than the text, and at most kJsonGrowth times as long.
inline constexpr size_t kJsonGrowth = 5;
Result<Bytes> FromJson(std::string_view json);

// The bodies of replies. `cause` is empty if there is nothing to report.
std::string SuccessBody(size_t rejected, std::string_view cause, bool as_json);
std::string FailureBody(std::string_view cause, bool as_json);

}  // namespace varve::server::otlp
