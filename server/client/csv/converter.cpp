#include "server/client/csv/converter.h"

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include <algorithm>

#include "engine/base/error.h"
#include "server/client/csv/layout.h"
#include "server/client/csv/numbers.h"
#include "server/client/csv/row_writer.h"
#include "server/client/terminal.h"
#include "server/http/text.h"
#include "server/protocol/text.h"

namespace varve::client::csv {
namespace {

using server::Quoted;

// What the columns are is judged by this much of a file. No row may be longer.
constexpr size_t kSampleBytes = size_t{1} << 20;

Status NoFrame(const Input& input, const Flags& flags) {
  if (!flags.time.empty()) {
    return Error(StatusCode::kInvalid, "{}: --time: found no column {} with times in it",
                 input.name(), Quoted(flags.time[0]));
  }
  return Error(
      StatusCode::kInvalid,
      "{}: found no header with a column of dates or times under it: name that column with "
      "--time, or give a file with no header its names with --columns",
      input.name());
}

// Blank lines, comments and what comes before the first row are not. Nor is the header, which comes
// again where files were joined.
bool IsRow(const Record& record, const Frame& frame) {
  if (record.cells.empty() || record.line <= frame.header.line) return false;
  if (record.is_comment() &&
      (frame.time_column == 0 ||
       std::ranges::none_of(record[frame.time_column], absl::ascii_isdigit))) {
    return false;
  }
  // A row whose time is bad differs from one of units by its numbers.
  const auto is_number = [](std::string_view cell) {
    return WrittenNumber::Scan(cell).has_value();
  };
  if (record.line < frame.first_row_line) return std::ranges::any_of(record.cells, is_number);
  return record.cells != frame.header.cells;
}

std::vector<Record> FirstRows(std::string_view text, bool is_whole, const Frame& frame) {
  std::vector<Record> rows;
  RecordReader reader(frame.delimiter);
  for (Record record; !text.empty();) {
    reader.Read(text, record);
    const bool is_cut_off = text.empty() && !is_whole;
    if (!is_cut_off && IsRow(record, frame) && record.cells.size() <= frame.header.cells.size()) {
      rows.push_back(record);
    }
  }
  return rows;
}

class Conversion {
 public:
  Conversion(const Frame& frame, RowWriter writer, Piece piece, Tally& tally, const PieceSink& sink)
      : frame_(frame),
        writer_(std::move(writer)),
        piece_(std::move(piece)),
        tally_(tally),
        sink_(sink) {
    piece_.precision = "ns";
  }

  Status Run(Input& input) {
    RecordReader reader(frame_.delimiter);
    Record record;
    for (Bytes done; !input.window().empty();) {
      VARVE_TRY(input.Fill(2 * kSampleBytes));
      std::string_view text = input.window().view();
      while (text.size() > (input.ended() ? 0 : kSampleBytes)) {
        reader.Read(text, record);
        if (text.empty() && !input.ended())
          return Stop(record, "the row is over the limit of 1 MiB");
        if (IsRow(record, frame_)) VARVE_TRY(Add(record));
      }
      input.Take(input.window().size() - text.size(), done);
    }
    if (writer_.repeats() > 0) {
      Tell(fmt::format(
          "note: {}: {} the time and labels of an earlier row, and the last wins; if a "
          "column tells them apart, name it with --tag",
          piece_.file,
          Counted(writer_.repeats(), "row") + (writer_.repeats() == 1 ? " has" : " have")));
    }
    return Flush();
  }

 private:
  Status Add(const Record& row) {
    if (row[frame_.time_column] == frame_.header[frame_.time_column] &&
        !row[frame_.time_column].empty()) {
      return Stop(row, "a header with other columns starts here; import each table by itself");
    }
    faults_.clear();
    const Status status = writer_.Write(row, piece_, faults_);
    if (status.code() == StatusCode::kInvalid) return Stop(row, status.message());
    if (!status.ok()) faults_.emplace_back(status.message());
    for (const std::string& cause : faults_) tally_.Refuse(piece_.file, row.line, cause);
    const bool is_full =
        piece_.text.size() >= kPieceBytes || piece_.source_lines.size() >= kPieceLines;
    return is_full ? Flush() : Status();
  }

  Status Flush() {
    if (piece_.text.empty()) return {};
    VARVE_TRY(sink_(piece_));
    piece_.text.clear();
    piece_.source_lines.clear();
    return {};
  }

  Status Stop(const Record& row, std::string_view cause) const {
    return Error(StatusCode::kInvalid, "{}:{}: {}", piece_.file, row.line, Printable(cause));
  }

  const Frame& frame_;
  RowWriter writer_;
  Piece piece_;
  Tally& tally_;
  const PieceSink& sink_;
  std::vector<std::string> faults_;
};

}  // namespace

bool LooksLikeTable(std::string_view start, const Flags& flags) {
  return Frame::Find(start, flags).has_value();
}

Status Convert(Input& input, const Flags& flags, Piece piece, Tally& tally, const PieceSink& sink) {
  VARVE_TRY(input.Fill(kSampleBytes));
  const std::string_view start = input.window().view();
  if (start.starts_with("name,labels,time,type,value")) {
    return Error(StatusCode::kInvalid,
                 "{} is an export for spreadsheets, which changes text and holds no whole buckets; "
                 "export with --format jsonl to move data",
                 input.name());
  }
  const std::optional<Frame> frame = Frame::Find(start, flags);
  if (!frame) {
    // A logger that has only just started leaves a header, or nothing.
    const bool has_no_rows = input.ended() && std::ranges::none_of(start, absl::ascii_isdigit) &&
                             server::Trim(start).find_first_of("\r\n") == std::string_view::npos;
    return has_no_rows ? Status() : NoFrame(input, flags);
  }
  std::vector<std::string> notes;
  Result<RowWriter> writer = RowWriter::For(*frame, FirstRows(start, input.ended(), *frame), flags,
                                            piece.precision, notes);
  if (!writer.ok()) {
    return Error(StatusCode::kInvalid, "{}: {}", input.name(),
                 Printable(writer.status().message()));
  }
  for (const std::string& note : notes)
    Tell(fmt::format("note: {}: {}", input.name(), Printable(note)));
  return Conversion(*frame, *std::move(writer), std::move(piece), tally, sink).Run(input);
}

}  // namespace varve::client::csv
