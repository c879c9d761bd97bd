#include "server/client/csv/records.h"

#include <algorithm>

#include "server/http/text.h"
#include "server/protocol/line/source.h"

namespace varve::client::csv {
namespace {

using server::TakePrefix;

// Spreadsheets allow a cell 32,767 characters.
constexpr size_t kMaxQuotedBytes = size_t{128} << 10;

std::string_view Trimmed(std::string_view cell) {
  constexpr std::string_view kNoBreakSpace = "\u00A0";
  for (size_t size = 0; size != cell.size();) {
    size = cell.size();
    cell = server::Trim(cell);
    TakePrefix(cell, kNoBreakSpace);
    if (cell.ends_with(kNoBreakSpace)) cell.remove_suffix(kNoBreakSpace.size());
  }
  return cell;
}

}  // namespace

void RecordReader::Read(std::string_view& text, Record& record) {
  record.line = line_;
  record.cells.clear();
  TakePrefix(text, server::line::kByteOrderMark);
  do {
    std::string& cell = record.cells.emplace_back();
    if (ReadQuoted(text, cell)) continue;
    const size_t size =
        std::ranges::find_if(text, [this](char byte) { return EndsCell(byte); }) - text.begin();
    cell = Trimmed(text.substr(0, size));
    text.remove_prefix(size);
  } while (TakePrefix(text, {&delimiter_, 1}));
  TakePrefix(text, "\r");
  // Programs that write CR LF to a text file on Windows get CR CR LF.
  if (!TakePrefix(text, "\r\n")) TakePrefix(text, "\n");
  ++line_;
  // Old programs end a file with Ctrl-Z.
  while (!record.cells.empty() && (record.cells.back().empty() || record.cells.back() == "\x1A")) {
    record.cells.pop_back();
  }
}

std::string_view RecordReader::SkipSpaces(std::string_view text) const {
  while (!text.empty() && (text[0] == ' ' || text[0] == '\t') && text[0] != delimiter_) {
    text.remove_prefix(1);
  }
  return text;
}

bool RecordReader::ReadQuoted(std::string_view& text, std::string& cell) {
  std::string_view rest = SkipSpaces(text);
  if (!TakePrefix(rest, "\"")) return false;
  std::string content;
  while (true) {
    const size_t quote = rest.substr(0, kMaxQuotedBytes).find('"');
    if (quote == std::string_view::npos || content.size() > kMaxQuotedBytes) return false;
    content += rest.substr(0, quote);
    rest.remove_prefix(quote + 1);
    if (!TakePrefix(rest, "\"")) break;
    content += '"';
  }
  rest = SkipSpaces(rest);
  if (!rest.empty() && !EndsCell(rest[0])) return false;
  text = rest;
  // A line break in a cell is LF, however the file ends its lines.
  for (size_t at = 0; (at = content.find('\r', at)) != std::string::npos;) {
    content.replace(at, content[at + 1] == '\n' ? 2 : 1, 1, '\n');
  }
  line_ += std::ranges::count(content, '\n');
  cell = Trimmed(content);
  return true;
}

}  // namespace varve::client::csv
