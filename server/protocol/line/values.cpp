#include "server/protocol/line/values.h"

#include <fast_float/fast_float.h>

#include <charconv>
#include <cmath>

namespace varve::server::line {
namespace {

// What a backslash and `byte` stand for in a string, or 0 if they stand for themselves.
char Unescaped(char byte) {
  switch (byte) {
    case '"':
    case '\\':
      return byte;
    case 'n':
      return '\n';
    case 'r':
      return '\r';
    case 't':
      return '\t';
    default:
      return 0;
  }
}

}  // namespace

bool FitsUnsigned(std::string_view digits) {
  uint64_t number = 0;
  return std::from_chars(digits.data(), digits.data() + digits.size(), number).ec == std::errc();
}

const char* ReadLongFloat(Source source, const char* at, engine::Word& word) {
  if (at == source.end()) return nullptr;
  double value = 0;
  const auto [after, error] = fast_float::from_chars(at, source.end(), value);
  word = std::bit_cast<engine::Word>(value);
  return error != std::errc::invalid_argument && std::isfinite(value) ? after : nullptr;
}

const char* ReadBoolean(Source source, const char* at, engine::Word& word) {
  const char initial = static_cast<char>(source.Peek(at) | 0x20);
  if (initial != 't' && initial != 'f') return nullptr;
  word = initial == 't' ? 1 : 0;
  const std::string_view lower = initial == 't' ? "rue" : "alse";
  const std::string_view upper = initial == 't' ? "RUE" : "ALSE";
  const std::string_view rest = source.From(at + 1);
  const bool spelled_out = rest.starts_with(lower) || (*at != initial && rest.starts_with(upper));
  return at + 1 + (spelled_out ? lower.size() : 0);
}

const char* ReadString(Source source, const char* at, Bytes& pool, engine::Word& word,
                       uint32_t& line_feeds) {
  if (source.Peek(at) != '"') return nullptr;
  const size_t offset = pool.size();
  for (++at;;) {
    const char* const stop = source.FindStringStop(at);
    if (stop == source.end()) return nullptr;
    pool.Append({at, stop});
    at = stop + 1;
    if (*stop == '"') break;
    const char meant = *stop == '\\' ? Unescaped(source.Peek(at)) : '\0';
    pool.push_back(meant != 0 ? meant : *stop);
    if (meant != 0) ++at;
    if (*stop == '\n') ++line_feeds;
  }
  word = engine::TextWord(offset, pool.size() - offset);
  return at;
}

}  // namespace varve::server::line
