#include "server/client/csv/layout.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <tuple>

#include "engine/base/error.h"
#include "server/client/csv/numbers.h"
#include "server/client/csv/time_reader.h"
#include "server/http/text.h"
#include "server/protocol/text.h"

namespace varve::client::csv {
namespace {

using server::Quoted;

// A header is looked for in this many records, and judged by those that follow among them.
constexpr size_t kRecordsSearched = 300;

enum class Look : uint8_t { kOther, kCount, kDate };

Look LookOf(std::string_view cell) {
  // 20240501 may be a date, but only a heading can tell.
  if (IsCount(cell)) return Look::kCount;
  const std::optional<WrittenTime> time = WrittenTime::Scan(cell);
  return time && time->has_date ? Look::kDate : Look::kOther;
}

// 2 if a heading is a word for time, 1 if it holds one, and otherwise 0.
int TimelinessOf(std::string_view heading) {
  static constexpr auto kWords = std::to_array<std::string_view>(
      {"time", "timestamp", "datetime", "date", "ts", "t", "epoch", "unix", "unixtime", "utc",
       "hour", "zeit", "uhrzeit", "datum", "zeitstempel"});
  const std::vector<std::string> words = absl::StrSplit(
      absl::AsciiStrToLower(NameOf(heading)), absl::ByAnyChar(" _-./,([@"), absl::SkipEmpty());
  const auto is_time = [](const std::string& word) { return std::ranges::contains(kWords, word); };
  const auto is_short = [](const std::string& word) { return word.size() <= 2; };
  if (std::ranges::none_of(words, is_time)) return 0;
  return std::ranges::all_of(words, is_time) && std::ranges::none_of(words, is_short) ? 2 : 1;
}

bool IsUnit(std::string_view cell) {
  static constexpr auto kUnits = std::to_array<std::string_view>(
      {"c",  "f", "k",  "degc", "degf", "deg", "pct", "percent", "w",    "kw",  "wh",  "kwh", "v",
       "mv", "a", "ma", "hz",   "pa",   "hpa", "kpa", "bar",     "mbar", "psi", "m",   "mm",  "cm",
       "km", "s", "ms", "g",    "kg",   "l",   "ppm", "ppb",     "lx",   "lux", "rpm", "db"});
  const bool has_sign = cell.starts_with("°") || cell.starts_with('%') || cell.starts_with('[') ||
                        cell.starts_with('(') || (cell.size() <= 7 && cell.contains('/'));
  return has_sign || std::ranges::contains(kUnits, absl::AsciiStrToLower(std::string(cell)));
}

// Whether a record gives the units of the names in the line above.
bool HoldsUnits(const Record& record, const Record& above) {
  const size_t named = record.cells.size() - std::ranges::count(record.cells, "");
  return above.line + 1 == record.line && above.cells.size() >= record.cells.size() &&
         2 * static_cast<size_t>(std::ranges::count_if(record.cells, IsUnit)) >= named;
}

// Weighs every cell of a file's first records as the heading of the time column.
class FrameSearch {
 public:
  explicit FrameSearch(const Flags& flags) : flags_(flags) {}

  void Try(std::string_view text, char delimiter) {
    records_.clear();
    looks_.clear();
    if (!flags_.columns.empty()) records_.push_back({0, flags_.columns});
    RecordReader reader(delimiter);
    for (Record record; !text.empty() && records_.size() < kRecordsSearched;) {
      reader.Read(text, record);
      if (!record.cells.empty() && record.line >= flags_.header_line) records_.push_back(record);
    }
    for (const Record& record : records_) {
      std::ranges::transform(record.cells, std::back_inserter(looks_.emplace_back()), LookOf);
    }
    const bool is_first = !flags_.columns.empty() || flags_.header_line != 0;
    for (size_t header = 0; header < records_.size() && (header == 0 || !is_first); ++header) {
      if (records_[header].cells.size() < 2 || std::ranges::contains(looks_[header], Look::kDate) ||
          (header > 0 && HoldsUnits(records_[header], records_[header - 1]))) {
        continue;
      }
      for (size_t column = 0; column < records_[header].cells.size(); ++column) {
        Weigh(delimiter, header, column, Look::kDate);
        Weigh(delimiter, header, column, Look::kCount);
      }
    }
  }

  std::optional<Frame> best() const {
    return best_merit_ == Merit() ? std::nullopt : std::optional(best_);
  }

 private:
  void Weigh(char delimiter, size_t header, size_t column, Look look) {
    const std::string& heading = records_[header].cells[column];
    const bool is_named = std::ranges::contains(flags_.time, NameOf(heading));
    if (!flags_.time.empty() && !is_named) return;
    const int timeliness = TimelinessOf(heading);
    if (look == Look::kCount && !is_named && timeliness == 0) return;

    const Record* first_row = nullptr;
    size_t rows = 0;
    size_t times = 0;
    for (size_t row = header + 1; row < records_.size(); ++row) {
      if (!records_[row].is_comment()) ++rows;
      if (column >= looks_[row].size() || looks_[row][column] != look) continue;
      ++times;
      if (first_row == nullptr) first_row = &records_[row];
    }
    if (first_row == nullptr || 3 * times < rows) return;
    const bool is_wide_enough = records_[header].cells.size() >= first_row->cells.size();
    // A title lies above the header, so of two that are alike the later wins.
    const Merit merit = {look, is_wide_enough, timeliness, times, records_[header].line};
    if (merit <= best_merit_) return;
    best_merit_ = merit;
    const auto is_as_wide = [&](const Record& record) {
      return record.cells.size() == records_[header].cells.size();
    };
    best_ = {delimiter, records_[header], first_row->line, column,
             std::count_if(std::as_const(records_).data(), first_row, is_as_wide) > 1};
  }

  using Merit = std::tuple<Look, bool, int, size_t, uint64_t>;

  const Flags& flags_;
  std::vector<Record> records_;
  std::vector<std::vector<Look>> looks_;
  Frame best_;
  Merit best_merit_;
};

// What the filled cells of one column are.
struct Census {
  Census(const std::vector<Record>& rows, size_t column) {
    for (const Record& row : rows) {
      const std::string_view cell = row[column];
      blanks += cell.empty() ? 1 : 0;
      if (IsMissing(cell)) continue;
      ++filled;
      if (server::EqualsIgnoringCase(cell, "AM") || server::EqualsIgnoringCase(cell, "PM"))
        ++half_days;
      const std::optional<WrittenNumber> number = WrittenNumber::Scan(cell);
      const std::optional<WrittenTime> time =
          number && IsCount(cell) ? std::nullopt : WrittenTime::Scan(cell);
      if (time) {
        ++(!time->has_date ? clocks : time->clock ? moments : dates);
      } else if (number && number->unit == unit.value_or(number->unit)) {
        unit = number->unit;
        ++numbers;
      } else if (text.empty()) {
        text = cell;
      }
    }
  }
  bool IsMostly(size_t count) const { return 2 * count > filled; }

  size_t blanks = 0;
  size_t filled = 0;
  size_t half_days = 0;
  size_t numbers = 0;
  size_t dates = 0;
  size_t clocks = 0;
  size_t moments = 0;
  std::optional<std::string> unit;
  std::string_view text;  // The first.
};

bool HasRepeats(const std::vector<Record>& rows, size_t column) {
  std::set<std::string_view> seen;
  return std::ranges::any_of(rows,
                             [&](const Record& row) { return !seen.insert(row[column]).second; });
}

// Beside a column of dates, one that is named like the time of day must not pass for a value.
Status CheckHoldsNoClock(const Column& column, std::string_view cell) {
  if (TimelinessOf(column.name) < 2) return {};
  return Error(
      StatusCode::kInvalid,
      "the column {} holds {}, which is no time of day such as 22:30: write it so, or name "
      "it with --tag, --number or --ignore",
      Quoted(column.name), Quoted(cell));
}

Status ApplyFlags(const Flags& flags, std::vector<Column>& columns, std::vector<bool>& settled) {
  for (const auto& [flag, names, role] :
       {std::tuple("--time", &flags.time, Column::kTime),
        std::tuple("--tag", &flags.tags, Column::kTag),
        std::tuple("--text", &flags.texts, Column::kText),
        std::tuple("--number", &flags.numbers, Column::kNumber),
        std::tuple("--ignore", &flags.ignored, Column::kIgnored)}) {
    for (const std::string& name : *names) {
      std::vector<std::string> others;
      for (size_t i = 0; i < columns.size(); ++i) {
        if (columns[i].name != name) {
          others.push_back(Quoted(columns[i].name));
          continue;
        }
        if (settled[i] && columns[i].role != role) {
          return Error(StatusCode::kInvalid, "{}: the column {} has another job", flag,
                       Quoted(name));
        }
        settled[i] = true;
        columns[i].role = role;
      }
      if (others.size() < columns.size()) continue;
      return Error(StatusCode::kInvalid, "{}: there is no column {}, only {}", flag, Quoted(name),
                   fmt::join(others, ", "));
    }
  }
  return {};
}

Status CheckNames(const std::vector<Column>& columns) {
  std::vector<std::string_view> names;
  for (const Column& column : columns) {
    if (column.role == Column::kIgnored || column.role == Column::kTime) continue;
    if (!server::IsUtf8(column.name)) {
      return Error(StatusCode::kInvalid,
                   "the name {} is not UTF-8: give --encoding, such as windows-1252",
                   Quoted(column.name));
    }
    names.push_back(column.name);
  }
  std::ranges::sort(names);
  const auto twice = std::ranges::adjacent_find(names);
  if (twice == names.end()) return {};
  return Error(StatusCode::kInvalid, "two columns are named {}: rename one, or --ignore both",
               Quoted(*twice));
}

}  // namespace

std::optional<Frame> Frame::Find(std::string_view start, const Flags& flags) {
  FrameSearch search(flags);
  // Of two that fit alike the first wins. Commas are the likeliest to be inside a cell.
  for (const char delimiter : {'\t', ';', '|', ','}) search.Try(start, delimiter);
  return search.best();
}

Result<std::vector<Column>> ColumnsOf(const Frame& frame, const std::vector<Record>& rows,
                                      const Flags& flags, std::vector<std::string>& notes) {
  std::vector<Column> columns;
  columns.reserve(frame.header.cells.size());
  for (const std::string& cell : frame.header.cells) columns.push_back({NameOf(cell)});
  std::vector<bool> settled(columns.size());
  settled[frame.time_column] = true;
  columns[frame.time_column].role = Column::kTime;
  VARVE_TRY(ApplyFlags(flags, columns, settled));

  const Census time(rows, frame.time_column);
  bool lacks_clock = flags.time.size() < 2 && time.moments == 0;
  // Some column must then tell the rows apart, and its NA may be a name like any other.
  const bool times_repeat = time.dates == 0 && HasRepeats(rows, frame.time_column);
  if (frame.has_rival && flags.header_line == 0 && flags.columns.empty()) {
    notes.push_back(
        fmt::format("line {} is taken as the header; --header names another", frame.header.line));
  }
  std::vector<Column*> worded;
  for (size_t i = 0; i < columns.size(); ++i) {
    Column& column = columns[i];
    const Census census(rows, i);
    if (settled[i]) continue;
    const size_t gaps = times_repeat ? census.blanks : rows.size() - census.filled;
    if ((census.IsMostly(census.clocks) && std::exchange(lacks_clock, false)) ||
        (census.IsMostly(census.half_days) && !lacks_clock && i > frame.time_column &&
         columns[i - 1].role == Column::kTime)) {
      column.role = Column::kTime;
    } else if (column.name.empty()) {
      if (census.filled > 0)
        notes.push_back(fmt::format("column {} has no name, and is left out", i + 1));
    } else if (census.IsMostly(census.dates + census.clocks + census.moments)) {
      notes.push_back(fmt::format("{} holds times too, and is left out; --time or --text takes it",
                                  Quoted(column.name)));
    } else if (2 * census.numbers >= census.filled) {
      column.role = Column::kNumber;
      if (!census.unit.value_or("").empty()) {
        notes.push_back(fmt::format("{} holds numbers, and their unit {} is dropped",
                                    Quoted(column.name), Quoted(*census.unit)));
      }
    } else if (census.numbers == 0 && 10 * gaps > rows.size()) {
      // As a label, an occasional remark would take its row out of every series.
      column.role = Column::kText;
      notes.push_back(
          fmt::format("{} holds text in some rows, and becomes a series; --tag makes it a label",
                      Quoted(column.name)));
    } else if (census.numbers == 0) {
      worded.push_back(&column);
    } else {
      return Error(StatusCode::kInvalid,
                   "the column {} holds numbers, but mostly text such as {}: name it with --tag, "
                   "--text, --number or --ignore",
                   Quoted(column.name), Quoted(census.text));
    }
  }

  for (size_t i = 0; lacks_clock && time.dates > 0 && i < columns.size(); ++i) {
    if (!settled[i]) VARVE_TRY(CheckHoldsNoClock(columns[i], rows[0][i]));
  }

  const bool has_series = std::ranges::any_of(columns, [](const Column& column) {
    return column.role == Column::kNumber || column.role == Column::kText;
  });
  if (!has_series && worded.empty()) return Status(StatusCode::kInvalid, "no column holds values");
  for (Column* column : worded) {
    column->role = has_series ? Column::kTag : Column::kText;
    if (!has_series) continue;
    notes.push_back(fmt::format("{} holds text, and becomes a label; --text makes it a series",
                                Quoted(column->name)));
  }
  VARVE_TRY(CheckNames(columns));
  return columns;
}

std::string NameOf(std::string_view cell) {
  cell.remove_prefix(std::min(cell.find_first_not_of("# "), cell.size()));
  std::string name(cell);
  std::ranges::replace_if(name, server::IsControl, ' ');
  return name;
}

}  // namespace varve::client::csv
