#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace varve::client::csv {

struct Record {
  std::string_view operator[](size_t column) const {
    return column < cells.size() ? std::string_view(cells[column]) : "";
  }
  bool is_comment() const { return (*this)[0].starts_with('#'); }

  uint64_t line = 0;  // Where it starts.
  // Without their quotes or the spaces around them. The last one is not empty.
  std::vector<std::string> cells;
};

// Splits text as RFC 4180 does, with any delimiter, and lines that end in LF, CR LF or CR. A quote
// that no other closes is taken as text, so it costs only its own cell.
class RecordReader {
 public:
  explicit RecordReader(char delimiter) : delimiter_(delimiter) {}

  // Takes the next record off `text`, which is not empty. A blank line has no cells.
  void Read(std::string_view& text, Record& record);

 private:
  bool EndsCell(char byte) const { return byte == delimiter_ || byte == '\n' || byte == '\r'; }
  std::string_view SkipSpaces(std::string_view text) const;
  bool ReadQuoted(std::string_view& text, std::string& cell);

  const char delimiter_;
  uint64_t line_ = 1;
};

}  // namespace varve::client::csv
