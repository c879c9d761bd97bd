#pragma once

// Checks users' text, and makes it fit for a message.

#include <cstddef>
#include <string>
#include <string_view>

namespace varve::server {

inline bool IsControl(char byte) { return static_cast<unsigned char>(byte) < ' ' || byte == 0x7f; }

bool IsUtf8(std::string_view text);

// Valid UTF-8 on one line: control bytes and bytes that are not UTF-8 become \xNN, and what follows
// the first `max_bytes` becomes "...".
std::string Excerpt(std::string_view text, size_t max_bytes);

// A short excerpt in quotes.
std::string Quoted(std::string_view text);

}  // namespace varve::server
