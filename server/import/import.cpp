#include "server/import/import.h"

#include <algorithm>

#include "engine/base/error.h"
#include "server/http/text.h"
#include "server/import/json_lines.h"
#include "server/protocol/exposition.h"
#include "server/protocol/label_key.h"
#include "server/protocol/line/names.h"
#include "server/protocol/line/parser.h"
#include "server/protocol/line/time_scale.h"
#include "server/protocol/refusals.h"
#include "server/protocol/text.h"
#include "server/protocol/time_text.h"

namespace varve::server {
namespace {

// Read as nanoseconds, today's seconds, milliseconds and microseconds all land before its end.
constexpr TimeRange kJanuary1970 = {0, 31 * 86'400 * kNanosPerSecond - 1};

Status CheckUnit(const engine::WriteBatch& batch, std::string_view unit, int64_t unit_ns) {
  for (const engine::WriteBatch::Point& point : batch.points) {
    if (!kJanuary1970.Contains(point.time)) continue;
    return Error(StatusCode::kInvalid, "{}: in {}, {} is {}", kUnitInDoubt, unit,
                 point.time / unit_ns, FormatTime(point.time));
  }
  return {};
}

Result<ImportReport> ImportLines(std::string_view body, const ImportOptions& options,
                                 engine::WriteBatch& batch, ImportTarget& target) {
  const LineProtocolOptions line_options = {
      .precision = options.precision.value_or(Precision::kNanosecond),
      .now = options.now,
      .database = options.database,
      .labels = options.labels};
  ImportReport report;
  VARVE_ASSIGN(static_cast<IngestReport&>(report), line::Parse(body, line_options, batch));
  if (!options.precision) VARVE_TRY(CheckUnit(batch, "nanoseconds", 1));
  report.undated = std::ranges::count(batch.points,
                                      line::TimeScale(line_options.precision).Truncate(options.now),
                                      &engine::WriteBatch::Point::time);
  line::KeyDecoder keys(options.database, options.labels);
  VARVE_ASSIGN(const engine::WriteOutcome outcome, target.Store(batch, {}, keys));
  AddOutcome(outcome, batch, LineOf, body, report);
  report.samples = outcome.samples_stored;
  return report;
}

// Its keys are series as a page spells them, so that only the new ones are parsed.
class ExposedKeys final : public engine::KeyDecoder {
 public:
  explicit ExposedKeys(const ImportOptions& options) : decoder_(options.database, options.labels) {}

  Status Decode(std::string_view key, engine::RowLabels& out) override {
    VARVE_TRY(ReadExposedLabels(key, labels_));
    label_key_.clear();
    for (const auto& [name, value] : labels_) AppendLabel(name, value, label_key_);
    return decoder_.Decode(label_key_.view(), out);
  }

 private:
  LabelKeyDecoder decoder_;
  ExposedLabels labels_;
  Bytes label_key_;
};

// Its types and help texts are left out.
Result<ImportReport> ImportExposition(std::string_view body, const ImportOptions& options,
                                      engine::WriteBatch& batch, ImportTarget& target) {
  // The formats differ only in the unit of their timestamps.
  const Precision unit = options.precision.value_or(
      options.format == ImportFormat::kOpenMetrics ? Precision::kSecond : Precision::kMillisecond);
  const bool is_open_metrics = unit == Precision::kSecond;
  if (!is_open_metrics && unit != Precision::kMillisecond) {
    return Error(StatusCode::kInvalid, "for this format, the precision must be s or ms");
  }
  constexpr uint32_t kLinesPerReserve = 1024;
  const Fingerprint context = KeyContext("exposition", options.database, options.labels);
  const Timestamp now = FloorTo(options.now, kNanosPerMilli);
  batch.Clear();
  batch.layouts.push_back({{"", engine::ValueType::kFloat}});
  ImportReport report;
  const auto add = [&](std::string_view text) -> Status {
    VARVE_ASSIGN(const ExposedLine line, ExposedLine::Parse(text, is_open_metrics));
    if (line.kind != ExposedLine::kSample) return {};
    batch.points.push_back({.key_fingerprint = FingerprintOf(line.series) + context,
                            .key = line.series,
                            .time = line.time.value_or(now),
                            .origin = report.lines});
    batch.words.push_back(std::bit_cast<engine::Word>(line.value));
    report.undated += line.time ? 0 : 1;
    report.exemplars_skipped += line.has_exemplar ? 1 : 0;
    return {};
  };
  for (std::string_view rest = body; !rest.empty();) {
    const std::string_view text = TakeUntil(rest, '\n');
    ++report.lines;
    RefuseLineIfFailed(add(text), text, report);
    if (report.lines % kLinesPerReserve == 0) VARVE_TRY(batch.Reserve());
  }
  if (!is_open_metrics && !options.precision) {
    VARVE_TRY(CheckUnit(batch, "milliseconds", kNanosPerMilli));
  }
  VARVE_TRY(batch.Reserve());
  ExposedKeys keys(options);
  VARVE_ASSIGN(const engine::WriteOutcome outcome, target.Store(batch, {}, keys));
  AddOutcome(outcome, batch, LineOf, body, report);
  report.samples = report.stored;
  return report;
}

}  // namespace

std::optional<ImportFormat> FindImportFormat(std::string_view name) {
  const auto* const known = std::ranges::find(kImportFormatNames, name);
  if (known == kImportFormatNames.end()) return std::nullopt;
  return static_cast<ImportFormat>(known - kImportFormatNames.begin());
}

Result<std::optional<Precision>> ParseImportPrecision(std::string_view text) {
  if (text.empty()) return std::optional<Precision>();
  VARVE_ASSIGN(const Precision precision, ParsePrecision(text, WriteApi::kV1));
  return precision;
}

Result<engine::Label> ParseLabel(std::string_view text) {
  const size_t equals = text.find('=');
  if (equals == std::string_view::npos) {
    return Error(StatusCode::kInvalid, "{} is not of the form name=value", Quoted(text));
  }
  const engine::Label label(text.substr(0, equals), text.substr(equals + 1));
  VARVE_TRY(CheckName("label name", label.name));
  VARVE_TRY(CheckName("label value", label.value));
  if (label.name != engine::kNameLabel) return label;
  return Error(StatusCode::kInvalid, "{} is the series' name, and cannot be set", label.name);
}

Result<ImportReport> Import(std::string_view body, const ImportOptions& options,
                            engine::WriteBatch& batch, ImportTarget& target) {
  VARVE_TRY(CheckRequest(body, options.database));
  VARVE_TRY(CheckIsText(body));
  for (const engine::Label& label : options.labels) {
    const bool is_database = label.name == kDatabaseLabel && !options.database.empty();
    if (is_database || std::ranges::count(options.labels, label.name, &engine::Label::name) > 1) {
      return Error(StatusCode::kInvalid, "the label {} is set twice", Quoted(label.name));
    }
  }
  const auto read = options.format == ImportFormat::kLineProtocol ? ImportLines
                    : options.format == ImportFormat::kJsonLines  ? ImportJsonLines
                                                                  : ImportExposition;
  return read(body, options, batch, target);
}

}  // namespace varve::server
