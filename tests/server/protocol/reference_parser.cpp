#include "tests/server/protocol/reference_parser.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <string>

namespace varve::server::test {
namespace {

struct BadLine {};

void Need(bool condition) {
  if (!condition) throw BadLine();
}

bool IsOneOf(char byte, std::string_view bytes) { return bytes.contains(byte); }

void NeedUtf8(std::string_view text) {
  for (size_t i = 0; i < text.size();) {
    const auto lead = static_cast<uint8_t>(text[i++]);
    const int length = std::countl_one(lead);
    if (length == 0) continue;
    Need(length >= 2 && length <= 4);
    uint32_t code = lead & (0x7f >> length);
    for (int k = 1; k < length; ++k, ++i) {
      Need(i < text.size() && (text[i] & 0xc0) == 0x80);
      code = code << 6 | (text[i] & 0x3f);
    }
    const uint32_t least = length == 2 ? 0x80 : length == 3 ? 0x800 : 0x10000;
    Need(code >= least && code <= 0x10ffff && (code < 0xd800 || code > 0xdfff));
  }
}

template <typename T>
T WholeNumber(std::string_view text) {
  T number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  Need(error == std::errc() && end == text.end());
  return number;
}

Value Unquoted(const std::string& text) {
  for (const char* word : {"t", "T", "true", "True", "TRUE"}) {
    if (text == word) return true;
  }
  for (const char* word : {"f", "F", "false", "False", "FALSE"}) {
    if (text == word) return false;
  }
  if (text.ends_with('i')) return WholeNumber<int64_t>(text.substr(0, text.size() - 1));
  if (text.ends_with('u')) return WholeNumber<uint64_t>(text.substr(0, text.size() - 1));
  Need(!text.empty() && text[0] != '+' &&
       text.find_first_not_of("0123456789+-.eE") == std::string::npos);
  char* end = nullptr;
  const double number = std::strtod(text.c_str(), &end);
  Need(*end == '\0' && std::isfinite(number));
  return Float(number);
}

class Reader {
 public:
  explicit Reader(std::string_view text) : rest_(text) {}

  std::string_view rest() const { return rest_; }

  // Reads up to the end of the line. Nothing for a blank line or a comment.
  std::optional<Point> Line(Timestamp now) {
    Skip("\xEF\xBB\xBF");
    Reader ahead = *this;
    ahead.SkipAll(" \t");
    if (ahead.AtLineEnd() || ahead.Skip("#")) {
      while (!ahead.AtLineEnd() && !ahead.NextIsOneOf("\r")) ahead.Take();
      ahead.SkipAll("\r");
      Need(ahead.AtLineEnd());
      return {};
    }
    SkipAll(" ");
    Point point{.measurement = Name(", "), .time = now};
    while (Skip(",")) {
      const std::string name = Name(",= ");
      Need(Skip("=") && point.tags.emplace(name, Name(",= ")).second);
    }
    Need(SkipAll(" "));
    do {
      const std::string name = Name(",= ");
      Need(Skip("="));
      point.fields.insert_or_assign(name, Skip("\"") ? String() : Unquoted(Token()));
    } while (Skip(","));
    if (SkipAll(" ") && !AtLineEnd()) point.time = WholeNumber<int64_t>(Token());
    SkipAll(" ");
    Need(AtLineEnd());
    return point;
  }

 private:
  bool AtLineEnd() const {
    return rest_.empty() || rest_ == "\r" || rest_.starts_with('\n') || rest_.starts_with("\r\n");
  }

  char Take() {
    Need(!rest_.empty());
    const char byte = rest_[0];
    rest_.remove_prefix(1);
    return byte;
  }

  bool Skip(std::string_view text) {
    if (!rest_.starts_with(text)) return false;
    rest_.remove_prefix(text.size());
    return true;
  }

  bool NextIsOneOf(std::string_view bytes) const {
    return !rest_.empty() && IsOneOf(rest_[0], bytes);
  }

  bool SkipAll(std::string_view bytes) {
    const bool any = NextIsOneOf(bytes);
    while (NextIsOneOf(bytes)) Take();
    return any;
  }

  std::string Token() {
    std::string token;
    while (!AtLineEnd() && !NextIsOneOf(", ")) token += Take();
    return token;
  }

  std::string Name(std::string_view delimiters) {
    std::string name;
    while (!NextIsOneOf(delimiters)) {
      const char byte = Take();
      Need(static_cast<uint8_t>(byte) >= 0x20 && byte != 0x7f);
      name += byte == '\\' && NextIsOneOf(delimiters) ? Take() : byte;
    }
    Need(!name.empty());
    NeedUtf8(name);
    return name;
  }

  Value String() {
    constexpr std::string_view kLetters = "\"\\nrt";
    constexpr std::string_view kMeanings = "\"\\\n\r\t";
    std::string text;
    while (!Skip("\"")) {
      const char byte = Take();
      text += byte == '\\' && NextIsOneOf(kLetters) ? kMeanings[kLetters.find(Take())] : byte;
    }
    NeedUtf8(text);
    return text;
  }

  std::string_view rest_;
};

// Whether a string could open on the first line of `text` and close on a later one.
bool MayHoldLongString(std::string_view text) {
  const size_t line_end = text.find('\n');
  for (size_t open = text.find("=\""); open < line_end; open = text.find("=\"", open + 1)) {
    size_t at = open + 2;
    while (at < text.size() && text[at] != '"') at += text[at] == '\\' ? 2 : 1;
    if (at > line_end && at < text.size()) return true;
  }
  return false;
}

}  // namespace

ReferenceResult ParsePlainly(std::string_view body, Timestamp now) {
  ReferenceResult result;
  for (std::string_view rest = body; !rest.empty() && result.complete;) {
    try {
      Reader reader(rest);
      if (const std::optional<Point> point = reader.Line(now)) result.points.push_back(*point);
      rest = reader.rest();
    } catch (const BadLine&) {
      result.bad_lines.push_back(1 + std::count(body.begin(), rest.begin(), '\n'));
      result.complete = !MayHoldLongString(rest);
    }
    const size_t line_end = rest.find('\n');
    rest.remove_prefix(line_end == std::string_view::npos ? rest.size() : line_end + 1);
  }
  return result;
}

}  // namespace varve::server::test
