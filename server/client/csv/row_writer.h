#pragma once

#include <absl/container/flat_hash_set.h>

#include <string>
#include <vector>

#include "server/client/csv/layout.h"
#include "server/client/csv/numbers.h"
#include "server/client/csv/time_reader.h"
#include "server/client/import/piece.h"

namespace varve::client::csv {

// Makes a line of line protocol for each row, or without a measurement one for each cell.
class RowWriter {
 public:
  // `rows` are the table's first. Fails as ColumnsOf does. `flags` is borrowed.
  static Result<RowWriter> For(const Frame& frame, const std::vector<Record>& rows,
                               const Flags& flags, std::string_view precision,
                               std::vector<std::string>& notes);

  // Fails as TimeReader::Read does. The causes of bad cells, which cost only themselves, are added
  // to `faults`.
  Status Write(const Record& row, Piece& piece, std::vector<std::string>& faults);

  // Rows with the time and labels of a recent one.
  uint64_t repeats() const { return repeats_; }

 private:
  struct Spelling {
    std::string measurement;
    std::string field;  // With its "=".
  };

  RowWriter(std::vector<Column> columns, TimeReader times, DecimalMark mark)
      : columns_(std::move(columns)), times_(std::move(times)), mark_(mark) {}

  Status SpellNames(std::string_view measurement);
  Status Learn(const Record& row);
  const std::string& TimeOf(const Record& row);
  Status SpellTags(const Record& row);
  Status SpellValue(Column& column, std::string_view cell);

  std::vector<Column> columns_;
  std::vector<Spelling> spellings_;  // For each column.
  bool has_measurement_ = false;
  TimeReader times_;
  DecimalMark mark_;

  std::string time_;
  Bytes tags_;
  Bytes value_;
  absl::flat_hash_set<size_t> recent_;  // Hashes of times and labels.
  uint64_t repeats_ = 0;
};

}  // namespace varve::client::csv
