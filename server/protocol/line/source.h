#pragma once

#include <cstdint>
#include <cstring>
#include <string_view>

#include "compression/wire.h"
#include "server/protocol/line/byte_search.h"

namespace varve::server::line {

inline constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

// Line protocol's text, read by position. Past its end lie imaginary line feeds, so a reader needs
// no padding and no case for a last line that lacks one. Cheap to copy.
class Source {
 public:
  explicit Source(std::string_view text)
      : end_(text.data() + text.size()), search_(&ByteSearch::Best()) {}

  const char* end() const { return end_; }
  std::string_view From(const char* at) const { return {at, end_}; }

  char Peek(const char* at) const { return at != end_ ? *at : '\n'; }

  uint64_t PeekWord(const char* at) const {
    if (end_ - at >= 8) [[likely]] {
      return LoadFixed<uint64_t>(at);
    }
    return LastWord(From(at));
  }

  const char* SkipSpaces(const char* at) const {
    while (Peek(at) == ' ') ++at;
    return at;
  }

  // The start of the next line if this one ends at `at`, or else null.
  const char* SkipLineEnd(const char* at) const {
    if (Peek(at) == '\r') ++at;
    if (at == end_) return at;
    return *at == '\n' ? at + 1 : nullptr;
  }

  const char* NextLine(const char* at) const {
    const size_t size = From(at).find('\n');
    return size == std::string_view::npos ? end_ : at + size + 1;
  }

  // From `at` to the end of its line, without CR or LF.
  std::string_view RestOfLine(const char* at) const {
    std::string_view rest = From(at).substr(0, From(at).find('\n'));
    if (rest.ends_with('\r')) rest.remove_suffix(1);
    return rest;
  }

  const char* FindKeyEnd(const char* key) const { return FindUnescaped(search_->key_end, key); }
  const char* FindTagEnd(const char* tag) const { return FindUnescaped(search_->comma, tag); }
  const char* FindNameEnd(const char* name) const {
    return FindUnescaped(search_->delimiter, name);
  }
  const char* FindDelimiter(const char* at) const { return search_->delimiter(at, end_); }
  const char* FindStringStop(const char* at) const { return search_->string_stop(at, end_); }
  const char* FindUnusual(const char* at) const { return search_->unusual(at, end_); }

 private:
  [[gnu::cold]] static uint64_t LastWord(std::string_view rest) {
    uint64_t word = 0x0a0a0a0a0a0a0a0a;
    std::memcpy(&word, rest.data(), rest.size());
    return word;
  }

  // Outside strings a backslash never escapes another, so one look back decides.
  const char* FindUnescaped(ByteSearch::Function find, const char* start) const {
    const char* found = find(start, end_);
    while (found != start && found[-1] == '\\' && Peek(found) != '\n') {
      found = find(found + 1, end_);
    }
    return found;
  }

  const char* end_;
  const ByteSearch* search_;
};

// A source without the checks for its end, which are a third of the work of reading a number. It is
// for the lines that end a word or more before the source does.
class InnerSource : public Source {
 public:
  explicit InnerSource(Source source) : Source(source) {}

  // Where the first line that it must not read starts.
  static const char* Limit(std::string_view text) {
    const size_t line_feed =
        text.size() > 8 ? text.rfind('\n', text.size() - 8) : std::string_view::npos;
    return text.data() + (line_feed == std::string_view::npos ? 0 : line_feed + 1);
  }

  static char Peek(const char* at) { return *at; }
  static uint64_t PeekWord(const char* at) { return LoadFixed<uint64_t>(at); }
};

}  // namespace varve::server::line
