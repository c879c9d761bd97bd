#pragma once

// InfluxDB's line protocol. Both calls are thread-safe, and read nothing outside `body`.

#include <string_view>

#include "engine/base/status.h"
#include "engine/base/time.h"
#include "engine/database.h"
#include "engine/write_batch.h"
#include "server/protocol/ingest.h"
#include "server/protocol/precision.h"

namespace varve::server {

struct LineProtocolOptions {
  Precision precision = Precision::kNanosecond;
  Timestamp now = 0;          // For lines without a timestamp. It is truncated to the precision.
  std::string_view database;  // The value of the `db` label; empty for no such label.
  std::span<const engine::Label> labels;  // Further ones, for every series.
  engine::OnRefusal on_refusal = engine::OnRefusal::kStoreTheRest;
};

// Stores the good lines of `body`, or under kStoreNothing none unless all are good. Bad lines are
// in the report; a failure concerns the whole request, and nothing was stored: kInvalid for a bad
// `database` or a body in UTF-16 or gzip, kLimit for a huge body, or the failure of
// WriteBatch::Reserve or Database::Write. `batch` is working memory: keep one for each thread.
Result<IngestReport> WriteLineProtocol(std::string_view body, const LineProtocolOptions& options,
                                       engine::WriteBatch& batch, engine::Database& database);

// A dry run: leaves the points in `batch`, and reports every fault that can be seen without a
// database. `stored` counts the lines that would be.
Result<IngestReport> CheckLineProtocol(std::string_view body, const LineProtocolOptions& options,
                                       engine::WriteBatch& batch);

}  // namespace varve::server
