#include "server/protocol/quoting.h"

#include <fmt/core.h>

#include <algorithm>

#include "server/protocol/text.h"

namespace varve::server {
namespace {

// Quotes `text` with the escapes that line protocol and JSON share. Only JSON has any for the other
// control bytes.
void AppendString(std::string_view text, bool is_json, Bytes& out) {
  constexpr std::string_view kEscaped = "\"\\\n\r\t";
  constexpr std::string_view kLetters = "\"\\nrt";
  out.push_back('"');
  for (const char byte : text) {
    const bool special = IsControl(byte) || byte == '"' || byte == '\\';
    const size_t escape = special ? kEscaped.find(byte) : std::string_view::npos;
    if (escape != std::string_view::npos) {
      out.push_back('\\');
      out.push_back(kLetters[escape]);
    } else if (special && is_json) {
      out.Append(fmt::format("\\u{:04x}", static_cast<int>(byte)));
    } else {
      out.push_back(byte);
    }
  }
  out.push_back('"');
}

}  // namespace

bool AppendLineName(std::string_view name, std::string_view escapes, char delimiter, Bytes& out) {
  for (const char byte : name) {
    if (IsControl(byte)) return false;
    if (std::ranges::count(escapes, byte) != 0) out.push_back('\\');
    out.push_back(byte);
  }
  out.push_back(delimiter);
  return !name.ends_with('\\');  // It would escape the delimiter.
}

void AppendLineString(std::string_view text, Bytes& out) { AppendString(text, false, out); }
void AppendJsonString(std::string_view text, Bytes& out) { AppendString(text, true, out); }

// An apostrophe goes before whatever could start a formula: at the start of the cell, and where
// a spreadsheet that splits at semicolons or tabs would start another.
void AppendCsvCell(std::string_view text, Bytes& out) {
  out.push_back('"');
  bool at_start = true;
  for (const char byte : text) {
    if (at_start && (byte == '=' || byte == '+' || byte == '-' || byte == '@')) {
      out.push_back('\'');
    }
    if (byte == '"') out.push_back('"');
    out.push_back(byte);
    at_start = byte == ';' || IsControl(byte) || (at_start && (byte == ' ' || byte == '"'));
  }
  out.push_back('"');
}

}  // namespace varve::server
