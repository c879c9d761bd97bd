// Line protocol in InfluxDB's three dialects, Prometheus's remote write, OTLP and imports.

#include <string>

#include "engine/base/error.h"
#include "server/api/arguments.h"
#include "server/api/dialect.h"
#include "server/api/endpoints.h"
#include "server/api/import_request.h"
#include "server/http/text.h"
#include "server/protocol/line_protocol.h"
#include "server/protocol/otlp/otlp.h"
#include "server/protocol/remote_write.h"
#include "server/protocol/row_rules.h"
#include "server/protocol/text.h"

namespace varve::server::endpoint {
namespace {

std::string DatabaseOf(const Parameters& parameters) {
  const std::string_view name = parameters.Get("db");
  return DatabaseLabel(name.empty() ? parameters.Get("bucket") : name, parameters.Get("rp"));
}

// Runs `store`, which fills a Body and a WriteBatch, and counts what became of it. The memory that
// it used is given back before the reply is sent.
template <typename Store>
Result<IngestReport> Ingest(Call& call, Protocol protocol, const Store& store) {
  const auto start = SteadyClock::now();
  Services& services = call.services;
  Body body(call.exchange, services.bodies, services.options.max_body_bytes);
  const auto batch = services.batches.Borrow();
  batch->make_room = [&](size_t bytes) { return body.MakeRoomForDecoding(bytes); };
  Result<IngestReport> report = store(body, *batch);
  batch->Clear();

  IngestCounters& counters = services.ingest[static_cast<size_t>(protocol)];
  counters.duration.Record(SteadyClock::now() - start);
  if (report.ok()) {
    counters.bytes += body.view().size();
    counters.stored += report->stored;
    counters.refused += report->refused;
    services.exemplars_skipped += report->exemplars_skipped;
  } else {
    ++counters.failures;
  }
  return report;
}

// `unit` is what the report counts, and `place` what it numbers.
std::string Describe(const IngestReport& report, std::string_view unit, std::string_view place) {
  std::string text = fmt::format("{} {}{} stored, {} refused", report.stored, unit,
                                 report.stored == 1 ? "" : "s", report.refused);
  for (const Refusal& refusal : report.refusals) {
    text += fmt::format("; {} {}: {}, in '{}'", place, refusal.number, refusal.cause, refusal.text);
  }
  return text;
}

Status WriteLines(Call& call, WriteApi api, Dialect dialect) {
  VARVE_ASSIGN(const Precision precision, ParsePrecision(call.parameters.Get("precision"), api));
  VARVE_ASSIGN(const bool accept_partial, FlagArgument(call.parameters, "accept_partial", true));
  const std::string database = DatabaseOf(call.parameters);
  const auto store = [&](Body& body, engine::WriteBatch& batch) -> Result<IngestReport> {
    VARVE_TRY(body.Read());
    const LineProtocolOptions options = {
        .precision = precision,
        .now = call.services.options.clock->Now(),
        .database = database,
        .on_refusal =
            accept_partial ? engine::OnRefusal::kStoreTheRest : engine::OnRefusal::kStoreNothing,
    };
    return WriteLineProtocol(body.view(), options, batch, call.database);
  };
  VARVE_ASSIGN(const IngestReport report, Ingest(call, Protocol::kLine, store));
  if (report.refused == 0) return call.exchange.Reply(HttpStatus::kNoContent);

  // Clients look for InfluxDB's own words.
  const std::string_view outcome = accept_partial
                                       ? "partial write of line protocol occurred"
                                       : "nothing was written, as accept_partial is false";
  return SendFailure(call.exchange, dialect, {HttpStatus::kBadRequest},
                     fmt::format("{}: {}", outcome, Describe(report, "line", "line")),
                     report.refusals);
}

// Returns whether it is version 2.0. A sender falls back to an older one when it is told 415.
Result<bool> CheckRemoteWriteHeaders(const Request& request) {
  constexpr std::string_view kVersion1 = "prometheus.WriteRequest";
  constexpr std::string_view kVersion2 = "io.prometheus.write.v2.Request";
  const std::string_view type = request.header("Content-Type");
  std::string_view message = kVersion1;
  for (std::string_view parameters = type; !parameters.empty();) {
    std::string_view parameter = TakeUntil(parameters, ';');
    if (EqualsIgnoringCase(Trim(TakeUntil(parameter, '=')), "proto")) {
      message = Trim(parameter, " \t\"");
    }
  }
  if ((!type.empty() && !request.HasMediaType(kProtobufType)) ||
      (message != kVersion1 && message != kVersion2)) {
    return Error(StatusCode::kUnprocessable,
                 "unsupported Content-Type {}: send {}, with proto={} or proto={}", Quoted(type),
                 kProtobufType, kVersion1, kVersion2);
  }
  const std::string_view coding = request.header("Content-Encoding");
  if (coding.empty() || EqualsIgnoringCase(coding, "snappy") ||
      EqualsIgnoringCase(coding, "zstd")) {
    return message == kVersion2;
  }
  return Error(StatusCode::kUnprocessable, "unsupported Content-Encoding {}: use snappy or zstd",
               Quoted(coding));
}

// vmagent's queue may hold blocks of both codings, which it sends under one name. No snappy block
// starts with zstd's magic number.
ContentCoding RemoteWriteCoding(std::string_view block) {
  return block.starts_with("\x28\xb5\x2f\xfd") ? ContentCoding::kZstd : ContentCoding::kSnappy;
}

}  // namespace

Status WriteV1(Call& call) { return WriteLines(call, WriteApi::kV1, Dialect::kInfluxV1); }
Status WriteV2(Call& call) { return WriteLines(call, WriteApi::kV2, Dialect::kInfluxV2); }
Status WriteV3(Call& call) { return WriteLines(call, WriteApi::kV3, Dialect::kInfluxV3); }

Status RemoteWrite(Call& call) {
  // Older releases of vmagent ask whether they may send zstd.
  if (!call.parameters.Get("get_vm_proto_version").empty()) {
    return call.exchange.Reply(HttpStatus::kOk, kPlainTextType, "1");
  }
  const std::string database = DatabaseOf(call.parameters);
  RemoteWriteOptions options{.database = database, .match = call.grant.match};
  size_t histograms = 0;
  const auto store = [&](Body& body, engine::WriteBatch& batch) -> Result<IngestReport> {
    VARVE_ASSIGN(options.is_version_2, CheckRemoteWriteHeaders(call.exchange.request()));
    VARVE_TRY(body.Receive());
    VARVE_TRY(body.Unpack(RemoteWriteCoding(body.view())));
    VARVE_ASSIGN(RemoteWriteReport report, WriteRemote(body.view(), options, batch, call.database));
    histograms = report.histograms_stored;
    return static_cast<IngestReport&&>(report);
  };
  const Result<IngestReport> report = Ingest(call, Protocol::kRemoteWrite, store);
  if (options.is_version_2) {
    const size_t samples = report.ok() ? report->stored - histograms : 0;
    call.exchange.response().headers = {
        {"X-Prometheus-Remote-Write-Samples-Written", std::to_string(samples)},
        {"X-Prometheus-Remote-Write-Histograms-Written", std::to_string(histograms)},
        {"X-Prometheus-Remote-Write-Exemplars-Written", "0"}};
  }
  VARVE_TRY(report.status());
  // Version 2.0 allows no success for a request of which some part was not stored.
  const bool owns_up = options.is_version_2 && report->exemplars_skipped != 0;
  if (report->refused == 0 && !owns_up) return call.exchange.Reply(HttpStatus::kNoContent);
  return {StatusCode::kInvalid,
          Describe(*report, "sample", "series") +
              (owns_up ? "; exemplars are not stored, so turn send_exemplars off" : "")};
}

Status WriteOtlp(Call& call) {
  const Request& request = call.exchange.request();
  const bool is_json = request.HasMediaType("application/json");
  const std::string database = DatabaseOf(call.parameters);
  const auto store = [&](Body& body, engine::WriteBatch& batch) -> Result<IngestReport> {
    if (!is_json && !request.HasMediaType(kProtobufType)) {
      return Error(StatusCode::kUnprocessable,
                   "unsupported Content-Type {}: send {} or application/json",
                   Quoted(request.header("Content-Type")), kProtobufType);
    }
    VARVE_TRY(body.Read());
    const otlp::Options options{database, call.grant.match};
    if (!is_json) return otlp::Write(body.view(), options, batch, call.database);
    VARVE_TRY(body.MakeRoomForDecoding(otlp::kJsonGrowth * body.view().size()));
    VARVE_ASSIGN(const Bytes message, otlp::FromJson(body.view()));
    batch.make_room = [&](size_t bytes) {
      return body.MakeRoomForDecoding(message.size() + bytes);
    };
    return otlp::Write(message.view(), options, batch, call.database);
  };
  VARVE_ASSIGN(const IngestReport report, Ingest(call, Protocol::kOtlp, store));
  const std::string cause = report.refusals.empty() ? "" : Describe(report, "point", "point");
  return call.exchange.Reply(HttpStatus::kOk, is_json ? kJsonType : kProtobufType,
                             otlp::SuccessBody(report.refused, cause, is_json));
}

Status Import(Call& call) {
  const std::string database = DatabaseOf(call.parameters);
  ImportReport report;
  const auto store = [&](Body& body, engine::WriteBatch& batch) -> Result<IngestReport> {
    VARVE_ASSIGN(report, RunImport(call, database, body, batch));
    return report;
  };
  VARVE_TRY(Ingest(call, Protocol::kImport, store).status());
  return SendImportReport(call, report, Describe(report, "line", "line"));
}

}  // namespace varve::server::endpoint
