#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "engine/base/error.h"
#include "query/syntax/lexer.h"
#include "query/syntax/literals.h"

namespace varve::query {

// A parser's place in the tokens of a query, and the memory that it has left.
class TokenStream {
 public:
  TokenStream(std::string_view query, std::vector<Token> tokens, size_t max_bytes)
      : query_(query), tokens_(std::move(tokens)), max_bytes_(max_bytes) {}

  std::string_view query() const { return query_; }
  const Token& peek(size_t ahead = 0) const {
    return tokens_[std::min(next_ + ahead, tokens_.size() - 1)];
  }
  size_t position() const { return peek().text.data() - query_.data(); }

  // Whether a symbol, or a keyword in any case, comes next.
  bool At(std::string_view text, size_t ahead = 0) const {
    return EqualsIgnoringCase(peek(ahead).text, text);
  }
  bool Accept(std::string_view text) {
    if (!At(text)) return false;
    ++next_;
    return true;
  }
  Status Expect(std::string_view symbol, std::string_view context) {
    return Accept(symbol) ? Status() : Unexpected(context, Quote(symbol));
  }
  std::string_view Take() { return tokens_[next_++].text; }

  // Requires: a string comes next.
  Result<std::string> TakeString() {
    const size_t start = position();
    Result<std::string> value = ReadString(Take());
    if (!value.ok()) return Fail(start, value.status().message());
    return value;
  }

  // Counts what was built from the tokens.
  Status Charge(size_t bytes) {
    if (bytes > spare_bytes()) return TooLarge();
    charged_bytes_ += bytes;
    return {};
  }
  size_t spare_bytes() const { return max_bytes_ - charged_bytes_; }
  Status TooLarge() const {
    return Error(StatusCode::kLimit,
                 "the query is too large: parsed, and with its regexes compiled, it passes the "
                 "limit of {} bytes",
                 max_bytes_);
  }

  Status Fail(size_t at, std::string_view cause) const { return ParseError(query_, at, cause); }
  Status Unexpected(std::string_view context, std::string_view expected) const {
    const std::string found = peek().kind == Token::kEnd ? "end of input" : Excerpt(peek().text);
    return Fail(position(), fmt::format("unexpected {}{}{}, expected {}", found,
                                        context.empty() ? "" : " in ", context, expected));
  }

 private:
  std::string_view query_;
  std::vector<Token> tokens_;
  size_t next_ = 0;
  size_t max_bytes_;
  size_t charged_bytes_ = 0;
};

}  // namespace varve::query
