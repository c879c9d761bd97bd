#include "server/protocol/text.h"

#include <fmt/core.h>

#include <boost/locale/utf.hpp>
#include <cstdint>

#include "compression/wire.h"

namespace varve::server {
namespace {

constexpr size_t kQuotedBytes = 60;

// Moves `next` past one character. Returns false if it is malformed.
bool SkipCharacter(const char*& next, const char* end) {
  namespace utf = boost::locale::utf;
  return utf::is_valid_codepoint(utf::utf_traits<char>::decode(next, end));
}

}  // namespace

bool IsUtf8(std::string_view text) {
  const char* next = text.data();
  const char* const end = next + text.size();
  while (next != end) {
    if (end - next >= 8 && (LoadFixed<uint64_t>(next) & 0x8080808080808080) == 0) {
      next += 8;
    } else if (!SkipCharacter(next, end)) {
      return false;
    }
  }
  return true;
}

std::string Excerpt(std::string_view text, size_t max_bytes) {
  std::string excerpt;
  const char* const end = text.data() + text.size();
  for (const char* next = text.data(); next != end;) {
    if (static_cast<size_t>(next - text.data()) >= max_bytes) return excerpt + "...";
    const char* const character = next;
    if (SkipCharacter(next, end) && !IsControl(*character)) {
      excerpt.append(character, next);
    } else {
      excerpt += fmt::format("\\x{:02x}", static_cast<uint8_t>(*character));
      next = character + 1;
    }
  }
  return excerpt;
}

std::string Quoted(std::string_view text) {
  return fmt::format("'{}'", Excerpt(text, kQuotedBytes));
}

}  // namespace varve::server
