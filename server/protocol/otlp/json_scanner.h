#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "server/http/text.h"

namespace varve::server::otlp {

// Walks through JSON and keeps nothing of it. Every method throws Broken at bad syntax. Strings
// are not checked to be UTF-8, so that a bad one costs only what it is part of.
class JsonScanner {
 public:
  struct Broken {
    size_t bytes_left;
  };

  explicit JsonScanner(std::string_view text) : rest_(text) {}

  // The first character of what comes next, or 0 at the end.
  char Peek() {
    while (!rest_.empty() && IsSpace(rest_[0])) rest_.remove_prefix(1);
    return rest_.empty() ? '\0' : rest_[0];
  }
  bool IsAtNumber() { return Peek() == '-' || IsDigit(Peek()); }
  bool Take(std::string_view token) { return Peek() == token[0] && TakePrefix(rest_, token); }
  void ExpectEnd() { Require(Peek() == '\0' && rest_.empty()); }

  // `visit` must read one value, and is given the member's name or the item's index.
  void ForEachMember(const auto& visit) {
    Require(Take("{"));
    if (Take("}")) return;
    do {
      const std::string_view name = String();
      Require(Take(":"));
      visit(name);
    } while (Take(","));
    Require(Take("}"));
  }
  void ForEachItem(const auto& visit) {
    Require(Take("["));
    if (Take("]")) return;
    size_t index = 0;
    do {
      visit(index++);
    } while (Take(","));
    Require(Take("]"));
  }

  // It lasts until the next string is read.
  std::string_view String() {
    Require(Take("\""));
    const std::string_view plain = TakeWhile(IsPlain);
    if (TakePrefix(rest_, "\"")) return plain;
    for (unescaped_ = plain; !TakePrefix(rest_, "\""); unescaped_ += TakeWhile(IsPlain)) Unescape();
    return unescaped_;
  }

  // As it is written.
  std::string_view Number() {
    const auto digits = [this] { Require(!TakeWhile(IsDigit).empty()); };
    Require(IsAtNumber());
    const char* const start = rest_.data();
    TakePrefix(rest_, "-");
    if (!TakePrefix(rest_, "0")) digits();
    if (TakePrefix(rest_, ".")) digits();
    if (TakePrefix(rest_, "e") || TakePrefix(rest_, "E")) {
      if (!TakePrefix(rest_, "+")) TakePrefix(rest_, "-");
      digits();
    }
    return {start, rest_.data()};
  }

  void SkipValue(size_t most_levels) {
    Require(most_levels > 0);
    const auto skip = [&](auto) { SkipValue(most_levels - 1); };
    if (Peek() == '{') {
      ForEachMember(skip);
    } else if (Peek() == '[') {
      ForEachItem(skip);
    } else if (Peek() == '"') {
      String();
    } else if (!Take("true") && !Take("false") && !Take("null")) {
      Number();
    }
  }

 private:
  static bool IsSpace(char c) {
    return c <= ' ' && (c == ' ' || c == '\n' || c == '\r' || c == '\t');
  }
  static bool IsDigit(char c) { return c >= '0' && c <= '9'; }
  static bool IsPlain(char c) { return c != '"' && c != '\\' && static_cast<uint8_t>(c) >= ' '; }

  void Require(bool holds) const {
    if (!holds) [[unlikely]]
      throw Broken{rest_.size()};
  }

  [[gnu::always_inline]] std::string_view TakeWhile(bool (*is_wanted)(char)) {
    size_t size = 0;
    while (size < rest_.size() && is_wanted(rest_[size])) ++size;
    return std::exchange(rest_, rest_.substr(size)).substr(0, size);
  }

  void Unescape() {
    constexpr std::string_view kLetters = "\"\\/bfnrt";
    constexpr std::string_view kMeanings = "\"\\/\b\f\n\r\t";
    Require(rest_.size() > 1 && TakePrefix(rest_, "\\"));
    if (const size_t letter = kLetters.find(rest_[0]); letter != std::string_view::npos) {
      unescaped_ += kMeanings[letter];
      return rest_.remove_prefix(1);
    }
    uint32_t code = CodeUnit(rest_);
    rest_.remove_prefix(5);
    if (code >> 10 == 0x36 && rest_.starts_with("\\u") && CodeUnit(rest_.substr(1)) >> 10 == 0x37) {
      code = 0x10000 + ((code & 0x3ff) << 10 | (CodeUnit(rest_.substr(1)) & 0x3ff));
      rest_.remove_prefix(6);
    }
    AppendUtf8(code);
  }

  // Of a `u` and four hexadecimal digits.
  uint32_t CodeUnit(std::string_view text) const {
    Require(text.size() >= 5 && text[0] == 'u');
    const std::optional<uint32_t> unit = ParseInteger<uint32_t>(text.substr(1, 4), 16);
    Require(unit.has_value());
    return unit.value_or(0);
  }

  void AppendUtf8(uint32_t code) {
    int more = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
    unescaped_ += static_cast<char>(more == 0 ? code : 0xff80U >> more | code >> 6 * more);
    while (more-- > 0) unescaped_ += static_cast<char>(0x80 | (code >> 6 * more & 0x3f));
  }

  std::string_view rest_;
  std::string unescaped_;
};

}  // namespace varve::server::otlp
