#include "server/api/import_request.h"

#include <absl/cleanup/cleanup.h>

#include "server/api/arguments.h"
#include "server/api/data_reply.h"
#include "server/http/text.h"

namespace varve::server {
namespace {

using json::Document;

class DatabaseTarget final : public ImportTarget {
 public:
  explicit DatabaseTarget(engine::Database& database) : database_(database) {}

  Result<engine::WriteOutcome> Store(const engine::WriteBatch& batch,
                                     std::span<const engine::Bucket> buckets,
                                     engine::KeyDecoder& keys) override {
    if (batch.points.empty()) return engine::WriteOutcome();
    return buckets.empty() ? database_.Write(batch, keys, engine::OnRefusal::kStoreTheRest)
                           : database_.WriteBuckets(batch, buckets, keys);
  }

 private:
  engine::Database& database_;
};

Result<ImportReport> ReadAndStore(Call& call, std::string_view database, Body& body,
                                  engine::WriteBatch& batch) {
  const Parameters& parameters = call.parameters;
  const std::string_view named = parameters.Get("format");
  const std::optional<ImportFormat> format = FindImportFormat(named.empty() ? "lp" : named);
  if (!format) return BadArgument("format", "it must be lp, jsonl, prometheus or openmetrics");
  std::vector<engine::Label> labels;
  for (const std::string_view text : parameters.GetAll("label")) {
    VARVE_ASSIGN(labels.emplace_back(), ParseLabel(text));
  }
  ImportOptions options = {.format = *format, .database = database, .labels = labels};
  VARVE_ASSIGN(options.precision, ParseImportPrecision(parameters.Get("precision")));
  VARVE_ASSIGN(options.now, TimeArgument(parameters, "time", call.services.options.clock->Now(),
                                         /*unit_ns=*/1));
  VARVE_TRY(body.Read());
  DatabaseTarget target(call.database);
  return Import(body.view(), options, batch, target);
}

}  // namespace

Result<ImportReport> RunImport(Call& call, std::string_view database, Body& body,
                               engine::WriteBatch& batch) {
  const std::string_view sequence = call.parameters.Get("sequence");
  if (sequence.empty()) return ReadAndStore(call, database, body, batch);
  const auto position = ParseInteger<uint64_t>(call.parameters.Get("position"));
  if (!position) return BadArgument("position", "a sequence needs one, from 0 on");

  // A client that has left may have sent later lines anew, which this request must not undo.
  Sequencer::Turn turn(call.services.import_order, FingerprintOf(sequence), *position,
                       [&] { return call.exchange.CheckClient(); });
  batch.turn = &turn;
  const absl::Cleanup forget_turn = [&] { batch.turn = nullptr; };
  Result<ImportReport> report = ReadAndStore(call, database, body, batch);
  if (report.ok()) VARVE_TRY(turn.Finish());
  return report;
}

Status SendImportReport(Call& call, const ImportReport& report, std::string_view summary) {
  Document refusals = Document::array();
  for (const Refusal& refusal : report.refusals) {
    refusals.push_back({{"line", refusal.number}, {"cause", refusal.cause}});
  }
  Document data = {{"lines", report.lines},     {"stored", report.stored},
                   {"refused", report.refused}, {"samples", report.samples},
                   {"undated", report.undated}, {"refusals", std::move(refusals)}};
  if (report.refused == 0) return SendData(call, std::move(data));
  const Document failure = {{"status", "error"},
                            {"errorType", "bad_data"},
                            {"error", summary},
                            {"data", std::move(data)}};
  return call.exchange.Reply(HttpStatus::kBadRequest, kJsonType, json::Dump(failure));
}

}  // namespace varve::server
