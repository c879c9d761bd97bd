#include "server/json/text.h"

#include <algorithm>
#include <cstdint>
#include <cstring>

#include "server/json/document.h"
#include "server/protocol/text.h"

namespace varve::server::json {
namespace {

// It has no early exit and counts in bytes, so that the compiler takes many at a time.
size_t CountEscapes(std::string_view text) {
  size_t count = 0;
  for (; !text.empty(); text.remove_prefix(std::min<size_t>(text.size(), 240))) {
    uint8_t in_part = 0;
    for (const uint8_t byte : text.substr(0, 240)) {
      in_part += (byte < ' ') | (byte == '"') | (byte == '\\');
    }
    count += in_part;
  }
  return count;
}

// Most names and values are short, and a call to memcpy would cost more than the copy.
char* Put(std::string_view text, char* out) {
  const char* const from = text.data();
  const size_t size = text.size();
  if (size > 16) {
    std::memcpy(out, from, size);
  } else if (size >= 8) {
    std::memcpy(out, from, 8);
    std::memcpy(out + size - 8, from + size - 8, 8);
  } else if (size >= 4) {
    std::memcpy(out, from, 4);
    std::memcpy(out + size - 4, from + size - 4, 4);
  } else if (size != 0) {
    out[0] = from[0];
    out[size / 2] = from[size / 2];
    out[size - 1] = from[size - 1];
  }
  return out + size;
}

// Whether `text` is right as it stands, if it is meant to hold this many quotes.
bool NeedsNoEscape(std::string_view text, size_t quotes) {
  return CountEscapes(text) == quotes && IsUtf8(text);
}

void CloseObject(size_t start, Bytes& out) {
  if (out.size() == start) out.push_back('{');
  out[start] = '{';  // In place of the first member's comma.
  out.push_back('}');
}

}  // namespace

void AppendString(std::string_view text, Bytes& out) {
  if (!NeedsNoEscape(text, 0)) return out.Append(Dump(text));
  char* const start = out.Extend(text.size() + 2);
  *start = '"';
  *Put(text, start + 1) = '"';
}

void AppendLabels(const query::Answer::Series& series, Bytes& out) {
  // Escapes are rare, so the labels are first copied as they are and then checked all at once.
  const size_t start = out.size();
  size_t quotes = 0;
  series.ForEachLabel([&](const engine::Label& label) {
    const std::string_view name = label.name;
    const std::string_view value = label.value;
    char* const member = out.Extend(name.size() + value.size() + 6);
    *Put(value, Put("\":\"", Put(name, Put(",\"", member)))) = '"';
    quotes += 4;
  });
  if (!NeedsNoEscape(out.view().substr(start), quotes)) {
    out.resize(start);
    series.ForEachLabel([&](const engine::Label& label) {
      out.push_back(',');
      AppendString(label.name, out);
      out.push_back(':');
      AppendString(label.value, out);
    });
  }
  CloseObject(start, out);
}

}  // namespace varve::server::json
