#pragma once

// Spells users' text so that line protocol, JSON and spreadsheets take it as text.

#include <cstdint>
#include <string_view>

#include "compression/buffer.h"

namespace varve::server {

// Appends one of line protocol's names, with a backslash before each of `escapes`, and then
// `delimiter`. Returns false if no spelling would be read back the same.
bool AppendLineName(std::string_view name, std::string_view escapes, char delimiter, Bytes& out);

// Both in double quotes.
void AppendLineString(std::string_view text, Bytes& out);
void AppendJsonString(std::string_view text, Bytes& out);

// In double quotes too, and changed where a spreadsheet would see a formula.
void AppendCsvCell(std::string_view text, Bytes& out);

}  // namespace varve::server
