#include "server/client/import/import.h"

#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <filesystem>

#include "engine/base/error.h"
#include "server/client/csv/converter.h"
#include "server/client/import/destination.h"
#include "server/client/import/line_cutter.h"
#include "server/client/import/progress.h"
#include "server/client/promql_text.h"
#include "server/http/text.h"
#include "server/protocol/exposition.h"
#include "server/protocol/line/source.h"
#include "server/protocol/line_protocol.h"
#include "server/protocol/row_rules.h"

namespace varve::client {
namespace {

constexpr size_t kSniffedBytes = size_t{64} << 10;
// Each request with buckets makes a chunk, so these are larger.
constexpr size_t kJsonPieceBytes = size_t{8} << 20;

template <typename T>
Result<T> OfFlag(std::string_view flag, Result<T> value) {
  if (value.ok()) return value;
  return Error(StatusCode::kInvalid, "{}: {}", flag, value.status().message());
}

// Finds a mistyped name before anything is sent. Gives 0 if some size is not known.
Result<uint64_t> TotalBytes(const std::vector<std::string>& paths) {
  uint64_t total = 0;
  bool known = true;
  for (const std::string& path : paths) {
    if (path != "-" && access(path.c_str(), R_OK) != 0) {
      return Error(StatusCode::kInvalid, "{}: {}", Printable(path), std::strerror(errno));
    }
    std::error_code unknown;
    total += std::filesystem::file_size(path == "-" ? "/dev/stdin" : path, unknown);
    if (unknown == std::errc::is_a_directory) {
      return Error(StatusCode::kInvalid, "{} is a folder; name the files in it", Printable(path));
    }
    known &= !unknown;
  }
  return known ? total : 0;
}

Status CheckIsText(const Input& input, std::string_view start) {
  if (start.starts_with("\xFF\xFE") || start.starts_with("\xFE\xFF")) {
    return Error(StatusCode::kInvalid, "{} is UTF-16: give --encoding utf-16", input.name());
  }
  if (start.substr(0, 16).find('\0') == std::string_view::npos) return {};
  return Error(
      StatusCode::kInvalid,
      "{} is not text in UTF-8: unpack an archive, save a workbook as CSV, or give --encoding",
      input.name());
}

// Empty unless most of its samples are in one of those formats. Only OpenMetrics counts time in
// seconds, and today's milliseconds are out of range as seconds.
std::string_view ExpositionFormatOf(std::string_view start) {
  ptrdiff_t lead = 0;
  bool in_seconds = false;
  bool in_milliseconds = false;
  bool is_marked = false;  // Otherwise it is a table of names and numbers, with tabs.
  while (!start.empty()) {
    const std::string_view text = server::TakeUntil(start, '\n');
    auto line = server::ExposedLine::Parse(text, true);
    in_seconds |= line.ok() && (line->time || line->kind == server::ExposedLine::kEnd);
    if (!line.ok()) {
      line = server::ExposedLine::Parse(text, false);
      in_milliseconds |= line.ok();
    }
    lead += !line.ok() ? -1 : line->kind == server::ExposedLine::kSample ? 1 : 0;
    is_marked |= line.ok() && (line->series.find_first_of("#{") != std::string_view::npos ||
                               !text.contains('\t'));
  }
  if (lead <= 0 || !is_marked) return {};
  return in_seconds && !in_milliseconds ? "openmetrics" : "prometheus";
}

std::string_view FormatOf(std::string_view path, std::string_view start, const csv::Flags& flags) {
  if (path.ends_with(".gz")) path.remove_suffix(3);
  const std::string extension = std::filesystem::path(path).extension();
  for (const std::string_view of_tables : {".csv", ".tsv"}) {
    if (server::EqualsIgnoringCase(extension, of_tables)) return "csv";
  }
  server::TakePrefix(start, server::line::kByteOrderMark);
  if (const std::string_view format = ExpositionFormatOf(start); !format.empty()) return format;
  if (server::Trim(start).starts_with("{\"")) return "jsonl";
  engine::WriteBatch batch;
  const Result<server::IngestReport> lines = server::CheckLineProtocol(start, {}, batch);
  if (lines.ok() && lines->stored >= lines->refused) return "lp";
  return csv::LooksLikeTable(start, flags) ? "csv" : "lp";
}

Status ReadFile(Input& input, std::string_view path, const ImportFlags& flags, Tally& tally,
                const PieceSink& sink) {
  VARVE_TRY(input.Fill(kSniffedBytes));
  const std::string_view start = input.window().view();
  VARVE_TRY(CheckIsText(input, start));
  const std::string_view format =
      flags.format.empty() ? FormatOf(path, start, flags.csv) : flags.format;
  Piece piece = {.database = server::DatabaseLabel(flags.database, ""),
                 .precision = flags.precision,
                 .now = input.time(),
                 .file = input.name(),
                 .starts_file = true};
  if (format == "csv") return csv::Convert(input, flags.csv, std::move(piece), tally, sink);
  piece.format = server::FindImportFormat(format).value_or(piece.format);
  return CutIntoPieces(input, std::move(piece), sink,
                       format == "jsonl" ? kJsonPieceBytes : kPieceBytes);
}

Status ReadFiles(const std::vector<std::string>& paths, const ImportFlags& flags, Tally& tally,
                 Destination& destination, Progress& progress) {
  Status sent;
  uint64_t bytes_before = 0;
  const auto read = [&](const std::string& path) -> Status {
    VARVE_ASSIGN(Input input, Input::Open(path, flags.encoding));
    VARVE_TRY(ReadFile(input, path, flags, tally, [&](Piece& piece) {
      progress.Update(bytes_before + input.position(), tally.stored());
      return sent = destination.Add(piece);
    }));
    bytes_before += input.position();
    return {};
  };
  Status status;
  for (size_t i = 0; i < paths.size() && status.ok(); ++i) status = read(paths[i]);
  // What is under way is seen to its end, even if a file has a fault.
  VARVE_TRY(sent);
  VARVE_TRY(destination.Finish());
  return status;
}

Status WithAdvice(const Status& failure, const Tally& tally, bool dry_run) {
  std::string message(failure.message());
  if (message.contains(server::kUnitInDoubt)) {
    message += message.contains("in milliseconds")
                   ? "; give --format openmetrics for seconds, or --precision ms if that is meant"
                   : "; give --precision s, ms, us or auto, or ns if that is meant";
  }
  if (!dry_run && tally.stored() > 0) {
    message += fmt::format("\nThe import stopped after {}. Running it again is safe.",
                           Counted(tally.stored(), "sample"));
  }
  return {failure.code(), message};
}

}  // namespace

Status Import(const Remote& remote, const ImportFlags& flags) {
  if (flags.files.empty() && isatty(STDIN_FILENO) == 1) {
    return {StatusCode::kInvalid, "name the files to import, or - for standard input"};
  }
  const std::vector<std::string> paths =
      flags.files.empty() ? std::vector<std::string>{"-"} : flags.files;
  VARVE_TRY(OfFlag("--precision", server::ParseImportPrecision(flags.precision)).status());
  VARVE_ASSIGN(const int64_t patience_ns, DurationFlag("--retry-for", flags.retry_for));
  std::vector<engine::Label> labels;
  for (const std::string& text : flags.labels) {
    VARVE_ASSIGN(labels.emplace_back(), OfFlag("--label", server::ParseLabel(text)));
  }
  VARVE_ASSIGN(const uint64_t total_bytes, TotalBytes(paths));

  Tally tally;
  Progress progress(total_bytes);
  const std::unique_ptr<Destination> destination =
      flags.dry_run ? NewDryRun(labels, tally)
                    : NewUploader(remote, labels, std::chrono::nanoseconds(patience_ns), tally);
  const Status status = ReadFiles(paths, flags, tally, *destination, progress);
  if (!status.ok()) return WithAdvice(status, tally, flags.dry_run);
  const std::string samples = Counted(tally.stored(), "sample");
  Tell(flags.dry_run ? fmt::format("Would import {}. Nothing was sent.", samples)
                     : fmt::format("Imported {} in {:.1f} s.", samples, progress.seconds()));
  return tally.Conclude();
}

}  // namespace varve::client
