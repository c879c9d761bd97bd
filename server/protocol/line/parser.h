#pragma once

#include <string_view>

#include "engine/write_batch.h"
#include "server/protocol/ingest.h"
#include "server/protocol/line_protocol.h"

namespace varve::server::line {

// Replaces the content of `batch` with a point for each line of `body` whose fields and timestamp
// are good, and reports the others as refused. Keys are left to a KeyDecoder. Takes linear time.
// Fails as WriteBatch::Reserve does. Requires: `body` is within kMaxDecodedBodyBytes.
Result<IngestReport> Parse(std::string_view body, const LineProtocolOptions& options,
                           engine::WriteBatch& batch);

}  // namespace varve::server::line
