#pragma once

// What /api/v1/import does with a body, and what `varve import --dry-run` does with no server.

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "engine/write_batch.h"
#include "server/protocol/ingest.h"
#include "server/protocol/precision.h"

namespace varve::server {

enum class ImportFormat : uint8_t { kLineProtocol, kJsonLines, kPrometheus, kOpenMetrics };
inline constexpr std::array<std::string_view, 4> kImportFormatNames = {"lp", "jsonl", "prometheus",
                                                                       "openmetrics"};
std::optional<ImportFormat> FindImportFormat(std::string_view name);

struct ImportOptions {
  ImportFormat format = ImportFormat::kLineProtocol;
  // Without one, timestamps are nanoseconds, and one in January 1970 fails the whole body.
  std::optional<Precision> precision;
  Timestamp now = 0;  // For lines without a timestamp.
  std::string_view database;
  std::span<const engine::Label> labels;  // For every series.
};

struct ImportReport : IngestReport {
  size_t samples = 0;  // And buckets, in the lines that were stored.
  size_t undated = 0;  // Lines that took the time `now`.
};

// Takes what was decoded, as the methods of engine::Database do. A batch has either samples, or
// points that stand for `buckets`.
class ImportTarget {
 public:
  virtual ~ImportTarget() = default;
  virtual Result<engine::WriteOutcome> Store(const engine::WriteBatch& batch,
                                             std::span<const engine::Bucket> buckets,
                                             engine::KeyDecoder& keys) = 0;
};

// Empty gives nothing. Fails with kInvalid.
Result<std::optional<Precision>> ParseImportPrecision(std::string_view text);
// Reads "name=value", of which the result borrows both. Fails with kInvalid.
Result<engine::Label> ParseLabel(std::string_view text);

// Stores the good lines of `body`. Fails as WriteLineProtocol does, or with kInvalid and a message
// that starts with kUnitInDoubt. `batch` is working memory.
inline constexpr std::string_view kUnitInDoubt = "the timestamps' unit is in doubt";
Result<ImportReport> Import(std::string_view body, const ImportOptions& options,
                            engine::WriteBatch& batch, ImportTarget& target);

}  // namespace varve::server
