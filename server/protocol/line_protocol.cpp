#include "server/protocol/line_protocol.h"

#include <algorithm>
#include <string>

#include "engine/base/error.h"
#include "server/protocol/line/names.h"
#include "server/protocol/line/parser.h"
#include "server/protocol/refusals.h"
#include "server/protocol/row_rules.h"
#include "server/protocol/text.h"

namespace varve::server {
namespace {

std::string LineOf(std::string_view key, std::string_view body) {
  return Excerpt(line::Source(body).RestOfLine(key.data()), kRefusalTextBytes);
}

Status CheckKey(std::string_view key, line::KeyDecoder& keys, engine::RowLabels& row) {
  VARVE_TRY(keys.Decode(key, row));
  std::ranges::sort(row.tags, {}, &engine::Label::name);
  const auto repeated = std::ranges::adjacent_find(row.tags, {}, &engine::Label::name);
  if (repeated == row.tags.end()) return {};
  return Error(StatusCode::kInvalid, "the tag {} is repeated", Quoted(repeated->name));
}

// What an empty database would say of the keys of `batch`.
engine::WriteOutcome CheckKeys(const engine::WriteBatch& batch, std::string_view database) {
  line::KeyDecoder keys(database);
  engine::RowLabels row;
  engine::WriteOutcome outcome;
  for (const engine::WriteBatch::Point& point : batch.points) {
    const Status status = CheckKey(point.key, keys, row);
    if (status.ok()) {
      ++outcome.points_stored;
    } else if (++outcome.points_refused <= engine::WriteOutcome::kMaxRefusalsListed) {
      outcome.refusals.push_back({point.origin, std::string(status.message())});
    }
  }
  return outcome;
}

// A body that is not UTF-8 text at all gets one clear answer, and no list of garbled lines.
Status CheckIsText(std::string_view body) {
  if (body.starts_with("\xFF\xFE") || body.starts_with("\xFE\xFF")) {
    return Error(StatusCode::kInvalid, "the body is UTF-16; save it as UTF-8");
  }
  if (body.starts_with("\x1F\x8B")) {
    return Error(StatusCode::kInvalid, "the body is gzip; send it with Content-Encoding: gzip");
  }
  return {};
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
  engine::WriteOutcome outcome;
  if (database == nullptr || batch.points.empty() || is_called_off()) {
    outcome = CheckKeys(batch, options.database);
  } else {
    line::KeyDecoder keys(options.database);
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
