#include "query/syntax/lexer.h"

#include <algorithm>

#include "query/syntax/literals.h"

namespace varve::query {
namespace {

// Each of these measures the token that starts `rest`, and gives 0 if there is none.

size_t WordSize(std::string_view rest, bool with_colons) {
  const auto belongs = [&](char c) { return IsWordChar(c) || (with_colons && c == ':'); };
  return std::ranges::find_if_not(rest, belongs) - rest.begin();
}

size_t NumberSize(std::string_view rest) {
  if (!IsDigit(rest[0]) && !(rest[0] == '.' && rest.size() > 1 && IsDigit(rest[1]))) return 0;
  const bool hexadecimal = EqualsIgnoringCase(rest.substr(0, 2), "0x");
  size_t size = 1;
  for (; size < rest.size(); ++size) {
    const char c = rest[size];
    const bool exponent_sign =
        (c == '+' || c == '-') && !hexadecimal && (rest[size - 1] | 0x20) == 'e';
    if (!IsWordChar(c) && c != '.' && !exponent_sign) break;
  }
  return size;
}

size_t StringSize(std::string_view rest) {
  const bool raw = rest[0] == '`';
  for (size_t i = 1; i < rest.size(); ++i) {
    if (rest[i] == rest[0]) return i + 1;
    if (!raw && rest[i] == '\n') break;
    if (!raw && rest[i] == '\\') ++i;
  }
  return 0;
}

size_t SymbolSize(std::string_view rest) {
  for (const std::string_view pair : {"==", "!=", "<=", ">=", "=~", "!~", "</", ">/"}) {
    if (rest.starts_with(pair)) return 2;
  }
  return std::string_view("()[]{},:@+-*/%^<>=").find(rest[0]) == std::string_view::npos ? 0 : 1;
}

}  // namespace

Result<std::vector<Token>> Tokenize(std::string_view query) {
  std::vector<Token> tokens;
  tokens.reserve(32);
  // Between brackets a colon parts range from step, and no label's name has one.
  bool colons_in_words = true;
  for (size_t position = 0; position < query.size();) {
    const std::string_view rest = query.substr(position);
    const char c = rest[0];
    if (c == ' ' || c == '\t' || c == '\n' || c == '\r') {
      ++position;
      continue;
    }
    if (c == '#') {
      position = query.find_first_of("\r\n", position);
      continue;
    }
    Token::Kind kind = Token::kSymbol;
    size_t size = 0;
    if (c == '"' || c == '\'' || c == '`') {
      kind = Token::kString;
      size = StringSize(rest);
      if (size == 0) return ParseError(query, position, "unterminated quoted string");
    } else if (size = NumberSize(rest); size != 0) {
      kind = Token::kNumber;
    } else if (size = WordSize(rest, colons_in_words); size != 0) {
      kind = Token::kWord;
    } else if (size = SymbolSize(rest); size == 0) {
      const auto is_trailing = [](char byte) { return (byte & 0xc0) == 0x80; };
      const std::string_view character(rest.begin(),
                                       std::find_if_not(rest.begin() + 1, rest.end(), is_trailing));
      return ParseError(query, position, "unexpected character " + Excerpt(character));
    }
    if (c == '[' || c == '{') colons_in_words = false;
    if (c == ']' || c == '}') colons_in_words = true;
    tokens.push_back({kind, rest.substr(0, size)});
    position += size;
  }
  tokens.push_back({Token::kEnd, query.substr(query.size())});
  return tokens;
}

}  // namespace varve::query
