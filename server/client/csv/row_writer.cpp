#include "server/client/csv/row_writer.h"

#include <algorithm>

#include "engine/base/error.h"
#include "engine/model/metric.h"
#include "server/protocol/line/names.h"
#include "server/protocol/quoting.h"
#include "server/protocol/text.h"

namespace varve::client::csv {
namespace {

using server::AppendLineName;
using server::Quoted;
using server::line::kMeasurementEscapes;
using server::line::kNameEscapes;

constexpr size_t kRowsRemembered = 400'000;

Status Unspellable(StatusCode code, std::string_view text) {
  return Error(code,
               "the name or label {} holds a control character, or starts with # or ends with \\",
               Quoted(text));
}

Status CheckEncoding(std::string_view cell) {
  if (server::IsUtf8(cell)) return {};
  return Error(StatusCode::kInvalid, "{} is not UTF-8: give --encoding, such as windows-1252",
               Quoted(cell));
}

}  // namespace

Result<RowWriter> RowWriter::For(const Frame& frame, const std::vector<Record>& rows,
                                 const Flags& flags, std::string_view precision,
                                 std::vector<std::string>& notes) {
  VARVE_ASSIGN(std::vector<Column> columns, ColumnsOf(frame, rows, flags, notes));
  VARVE_ASSIGN(const auto unit, server::ParseImportPrecision(precision));
  std::string heading;
  for (const Column& column : columns) {
    if (column.role == Column::kTime) heading += " " + column.name;
  }
  VARVE_ASSIGN(TimeReader times, TimeReader::For(flags, unit, heading));
  RowWriter writer(std::move(columns), std::move(times), {flags.decimal, frame.delimiter});
  VARVE_TRY(writer.SpellNames(flags.measurement));
  for (const Record& row : rows) VARVE_TRY(writer.Learn(row));
  return writer;
}

Status RowWriter::Write(const Record& row, Piece& piece, std::vector<std::string>& faults) {
  if (row.cells.size() > columns_.size()) {
    return Error(StatusCode::kUnprocessable, "the row has {} cells, but the header has {}",
                 row.cells.size(), columns_.size());
  }
  VARVE_TRY(SpellTags(row));
  VARVE_ASSIGN(const Timestamp time, times_.Read(TimeOf(row), tags_.view()));
  const std::string end = fmt::format(" {}\n", time);
  Bytes& out = piece.text;
  bool is_open = false;
  for (size_t i = 0; i < row.cells.size(); ++i) {
    Status spelled = SpellValue(columns_[i], row[i]);
    if (spelled.code() == StatusCode::kInvalid) return spelled;
    if (!spelled.ok()) faults.emplace_back(spelled.message());
    if (value_.empty()) continue;
    if (is_open && !has_measurement_) out.Append(end);
    if (is_open && has_measurement_) {
      out.push_back(',');
    } else {
      out.Append(spellings_[i].measurement);
      out.Append(tags_.view());
      piece.source_lines.push_back(row.line);
    }
    out.Append(spellings_[i].field);
    out.Append(value_.view());
    is_open = true;
  }
  if (is_open) out.Append(end);
  if (recent_.size() == kRowsRemembered) recent_.clear();
  if (!recent_.insert(absl::HashOf(time, tags_.view())).second) ++repeats_;
  return {};
}

Status RowWriter::SpellNames(std::string_view measurement) {
  has_measurement_ = !measurement.empty();
  for (const Column& column : columns_) {
    Spelling& spelling = spellings_.emplace_back();
    if (column.role != Column::kNumber && column.role != Column::kText) continue;
    const std::string_view first = has_measurement_ ? measurement : column.name;
    const std::string_view second = has_measurement_ ? column.name : engine::kValueField;
    Bytes text;
    if (first.starts_with('#') || !AppendLineName(first, kMeasurementEscapes, ',', text)) {
      return Unspellable(StatusCode::kInvalid, first);
    }
    spelling.measurement = text.view().substr(0, text.size() - 1);
    text.clear();
    if (!AppendLineName(second, kNameEscapes, '=', text)) {
      return Unspellable(StatusCode::kInvalid, second);
    }
    spelling.field = text.view();
  }
  return {};
}

Status RowWriter::Learn(const Record& row) {
  for (size_t i = 0; i < columns_.size(); ++i) {
    if (columns_[i].role != Column::kNumber) continue;
    if (const auto number = WrittenNumber::Scan(row[i])) mark_.Learn(*number);
  }
  return times_.Learn(TimeOf(row));
}

// A date and a time of day may have a column each. A row that lacks one has no time.
const std::string& RowWriter::TimeOf(const Record& row) {
  time_.clear();
  for (size_t i = 0; i < columns_.size(); ++i) {
    if (columns_[i].role != Column::kTime) continue;
    if (row[i].empty()) return time_.erase();
    time_.append(time_.empty() ? "" : " ").append(row[i]);
  }
  return time_;
}

// All that lies between a measurement and its fields.
Status RowWriter::SpellTags(const Record& row) {
  tags_.clear();
  tags_.push_back(',');
  for (size_t i = 0; i < columns_.size(); ++i) {
    if (columns_[i].role != Column::kTag || row[i].empty()) continue;
    VARVE_TRY(CheckEncoding(row[i]));
    if (!AppendLineName(columns_[i].name, kNameEscapes, '=', tags_)) {
      return Unspellable(StatusCode::kInvalid, columns_[i].name);
    }
    // Line protocol cannot spell a tab or a line break in a label.
    std::string value(row[i]);
    std::ranges::replace_if(value, [](char byte) { return byte == '\t' || byte == '\n'; }, ' ');
    if (!AppendLineName(value, kNameEscapes, ',', tags_)) {
      return Unspellable(StatusCode::kUnprocessable, row[i]);
    }
  }
  tags_.back() = ' ';
  return {};
}

// Leaves `value_` empty if the cell gives no sample.
Status RowWriter::SpellValue(Column& column, std::string_view cell) {
  value_.clear();
  if (column.role == Column::kText && !cell.empty()) {
    VARVE_TRY(CheckEncoding(cell));
    server::AppendLineString(cell, value_);
  }
  if (column.role != Column::kNumber || IsMissing(cell)) return {};
  if (const std::optional<WrittenNumber> number = WrittenNumber::Scan(cell)) {
    if (!column.unit) column.unit = number->unit;
    if (number->unit != column.unit) {
      return Error(StatusCode::kUnprocessable, "column {}: {} has another unit than the first row",
                   Quoted(column.name), Quoted(cell));
    }
    VARVE_ASSIGN(const std::string_view spelled, mark_.Choose(*number, cell));
    value_.Append(spelled);
  }
  if (!value_.empty()) return {};
  return Error(StatusCode::kUnprocessable, "column {}: expected a number, found {}",
               Quoted(column.name), Quoted(cell));
}

}  // namespace varve::client::csv
