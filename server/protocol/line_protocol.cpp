#include "server/protocol/line_protocol.h"

#include <string>

#include "server/protocol/line/names.h"
#include "server/protocol/line/parser.h"
#include "server/protocol/refusals.h"
#include "server/protocol/row_rules.h"

namespace varve::server {
namespace {

// What an empty database would say of the keys of `batch`.
engine::WriteOutcome CheckKeys(const engine::WriteBatch& batch, line::KeyDecoder& keys) {
  engine::RowLabels row;
  engine::WriteOutcome outcome;
  for (const engine::WriteBatch::Point& point : batch.points) {
    CountPoint(point, DecodeSorted(point.key, keys, row), outcome);
  }
  return outcome;
}

// Without a database it is a dry run.
Result<IngestReport> Ingest(std::string_view body, const LineProtocolOptions& options,
                            engine::WriteBatch& batch, engine::Database* database) {
  VARVE_TRY(CheckRequest(body, options.database));
  VARVE_TRY(CheckIsText(body));
  VARVE_ASSIGN(IngestReport report, line::Parse(body, options, batch));
  const auto is_called_off = [&] {
    return options.on_refusal == engine::OnRefusal::kStoreNothing && report.refused != 0;
  };
  line::KeyDecoder keys(options.database, options.labels);
  engine::WriteOutcome outcome;
  if (database == nullptr || batch.points.empty() || is_called_off()) {
    outcome = CheckKeys(batch, keys);
  } else {
    VARVE_ASSIGN(outcome, database->Write(batch, keys, options.on_refusal));
  }
  AddOutcome(outcome, batch, LineOf, body, report);
  if (is_called_off()) report.stored = 0;
  return report;
}

}  // namespace

Result<IngestReport> WriteLineProtocol(std::string_view body, const LineProtocolOptions& options,
                                       engine::WriteBatch& batch, engine::Database& database) {
  return Ingest(body, options, batch, &database);
}

Result<IngestReport> CheckLineProtocol(std::string_view body, const LineProtocolOptions& options,
                                       engine::WriteBatch& batch) {
  return Ingest(body, options, batch, nullptr);
}

}  // namespace varve::server
