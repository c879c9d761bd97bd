#pragma once

// How numbers, durations, strings and names are spelled, in both directions.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "engine/base/status.h"

namespace varve::query {

inline bool IsDigit(char c) { return c >= '0' && c <= '9'; }
inline bool IsLetter(char c) { return ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || c == '_'; }
inline bool IsWordChar(char c) { return IsLetter(c) || IsDigit(c); }

bool IsUtf8(std::string_view text);
// Requires: `lower` has no capital.
bool EqualsIgnoringCase(std::string_view text, std::string_view lower);

// A decimal, octal or hexadecimal number without sign, perhaps with underscores between digits.
std::optional<double> ReadNumber(std::string_view text);
// Milliseconds of a duration such as "1h30m". Fails if its nanoseconds would not fit 64 bits.
Result<int64_t> ReadDurationMs(std::string_view text);
// The value of a string, given with its quotes.
Result<std::string> ReadString(std::string_view quoted);

// As the HTTP API spells it.
std::string SpellValue(double value);
// Never with an exponent.
std::string SpellDecimal(double value);
std::string SpellDuration(int64_t milliseconds);
std::string Quote(std::string_view text);
// Quoted only if it has to be.
std::string SpellLabelName(std::string_view name);
// Quoted, and cut if it is too long for a message.
std::string Excerpt(std::string_view text);

// "line:column" of a byte of the query, both from 1.
std::string SpellPosition(std::string_view query, size_t position);
Status ParseError(std::string_view query, size_t position, std::string_view cause);

}  // namespace varve::query
