#pragma once

// Prometheus remote write, 1.0 and 2.0.

#include <cstddef>
#include <string_view>

#include "engine/base/status.h"
#include "engine/database.h"
#include "engine/write_batch.h"
#include "server/protocol/ingest.h"

namespace varve::server {

struct RemoteWriteOptions {
  std::string_view database;  // The value of the `db` label; empty for no such label.
  // The match that the database is confined to, if any. It only serves to count what was refused.
  std::span<const engine::Matcher> match;
  bool is_version_2 = false;
};

struct RemoteWriteReport : IngestReport {
  size_t histograms_stored = 0;  // They are among the stored.
};

// Stores the samples and metadata of `message`, a request that is already decompressed. Bad
// series are in the report, and the rest are stored. Broken protobuf or a bad `database` is
// kInvalid and a huge message kLimit, and nothing was stored; any other failure is that of
// WriteBatch::Reserve or the database.
// `batch` is working memory: keep one for each thread. Thread-safe.
Result<RemoteWriteReport> WriteRemote(std::string_view message, const RemoteWriteOptions& options,
                                      engine::WriteBatch& batch, engine::Database& database);

}  // namespace varve::server
