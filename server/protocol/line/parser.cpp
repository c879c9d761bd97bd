// A line is first matched against the layouts that its measurement had before. Only if that fails
// is it scanned, which learns its layout or finds its fault. Both read values with the same code.

#include "server/protocol/line/parser.h"

#include <fmt/core.h>

#include <algorithm>
#include <string>

#include "server/protocol/line/key_fingerprints.h"
#include "server/protocol/line/layouts.h"
#include "server/protocol/line/source.h"
#include "server/protocol/line/time_scale.h"
#include "server/protocol/line/values.h"
#include "server/protocol/refusals.h"
#include "server/protocol/row_rules.h"
#include "server/protocol/text.h"

namespace varve::server::line {
namespace {

using engine::ValueType;
using engine::Word;

// Room is asked for after so much of a body, and within a line after so many fields.
constexpr ptrdiff_t kBytesPerReserve = 16 << 10;
constexpr size_t kFieldsPerReserve = 1024;

bool IsStorable(std::string_view text) { return text.size() <= kMaxStringBytes && IsUtf8(text); }

// The only type that an unquoted value could have.
ValueType TypeOf(std::string_view value) {
  if (value.empty()) return ValueType::kFloat;
  if (value.front() > '9') return ValueType::kBoolean;
  if (value.back() == 'i') return ValueType::kInteger;
  return value.back() == 'u' ? ValueType::kUnsigned : ValueType::kFloat;
}

std::string_view Expectation(ValueType type) {
  if (type == ValueType::kInteger) return "an integer that fits 64 bits with a sign";
  if (type == ValueType::kUnsigned) return "an unsigned integer that fits 64 bits";
  return "a finite number, a boolean or a string in double quotes";
}

class Parser {
 public:
  Parser(std::string_view body, const LineProtocolOptions& options, engine::WriteBatch& batch)
      : body_(body),
        source_(body),
        inner_limit_(InnerSource::Limit(body)),
        options_(options),
        scale_(options.precision),
        default_time_(scale_.Truncate(options.now)),
        key_fingerprints_(KeyContext("line protocol", options.database, options.labels)),
        batch_(batch),
        layouts_(source_, batch.layouts) {}

  Result<IngestReport> Run() && {
    batch_.Clear();
    for (const char* at = body_.data(); at != source_.end();) {
      for (const char* const stop = at + std::min(kBytesPerReserve, source_.end() - at);
           at < stop;) {
        line_feeds_ = 0;
        at = ParseLine(at);
        line_number_ += 1 + line_feeds_;
      }
      VARVE_TRY(Reserve());
    }
    report_.lines = line_number_ - 1;
    return std::move(report_);
  }

 private:
  // Once it has failed, it always does.
  Status Reserve() {
    batch_.decoder_bytes = layouts_.memory_bytes();
    if (room_.ok()) room_ = batch_.Reserve();
    return room_;
  }

  // Returns the start of the next line, as do Match, Scan and ReadTime.
  const char* ParseLine(const char* at) {
    if (static_cast<signed char>(*at) <= '#') [[unlikely]] {
      // Files that were joined have a byte order mark on later lines too.
      if (source_.From(at).starts_with(kByteOrderMark)) at += kByteOrderMark.size();
      at = source_.SkipSpaces(at);
      if (IsBlankOrComment(at)) return SkipComment(at);
    }
    StartLine({at, source_.FindKeyEnd(at)});
    const char* const fields = source_.SkipSpaces(at + key_.size());

    uint32_t& latest = layouts_.LatestFor(at);
    uint32_t layout = fields < inner_limit_ ? latest : Layouts::kNone;
    for (int guess = 0; guess < 2 && layout != Layouts::kNone; ++guess) {
      if (const char* const next = Match(fields, layout)) [[likely]] {
        AddPoint(latest = layout);
        return next;
      }
      DropValues();
      layout = layouts_.SuccessorOf(layout);
    }
    return Scan(fields, latest);
  }

  bool IsBlankOrComment(const char* at) const {
    while (source_.Peek(at) == ' ' || source_.Peek(at) == '\t') ++at;
    return source_.Peek(at) == '#' || source_.SkipLineEnd(at) != nullptr;
  }

  // A file whose lines end in CR alone would be one long comment, and be dropped in silence.
  const char* SkipComment(const char* at) {
    const std::string_view comment = source_.RestOfLine(at);
    const size_t first_return = comment.find('\r');
    if (comment.find_first_not_of('\r', first_return) == std::string_view::npos) {
      return source_.NextLine(at);
    }
    StartLine(comment);
    ForgetFaults();
    BlameReturn(at + first_return);
    return Refuse(at);
  }

  void StartLine(std::string_view key) {
    key_ = key;
    words_before_ = batch_.words.size();
    text_before_ = batch_.text_pool.size();
  }

  // Null unless the line is good and has this layout. Requires: `at` is before the inner limit.
  const char* Match(const char* at, uint32_t layout) {
    const InnerSource source(source_);
    const Spelling* const spellings = layouts_.spellings();
    const std::span<const Layouts::Field> fields = layouts_.FieldsOf(layout);
    Word* const words = batch_.words.Extend(fields.size());
    for (const Layouts::Field* field = fields.data();; ++field, ++at) {
      const Spelling& spelling = spellings[field->name];
      if (!spelling.IsAt(source, at)) return nullptr;
      at += spelling.size();
      Word& word = words[field->column];
      if (field->type == ValueType::kString) [[unlikely]] {
        at = ReadString(source, at, batch_.text_pool, word, line_feeds_);
        if (at == nullptr || at >= inner_limit_ || !IsStorable(TextOf(word))) return nullptr;
      } else {
        at = ReadScalar(field->type, source, at, word);
        if (at == nullptr) return nullptr;
      }
      if (field == &fields.back()) return ReadTime(source, at);
      if (source.Peek(at) != ',') return nullptr;
    }
  }

  // Reads all that follows the fields. Null if it is bad.
  [[gnu::always_inline]] const char* ReadTime(auto source, const char* fields_end) {
    const char* at = source.SkipSpaces(fields_end);
    if (const char* const next = source.SkipLineEnd(at)) {
      time_ = default_time_;
      return next;
    }
    if (at == fields_end) return nullptr;
    int64_t written = 0;
    at = ReadSigned(source, at, written);
    if (at == nullptr || !scale_.Scale(written, time_)) return nullptr;
    return source.SkipLineEnd(source.SkipSpaces(at));
  }

  void AddPoint(uint32_t layout) {
    const Fingerprint fingerprint = key_fingerprints_.Of(key_, batch_.points);
    *batch_.points.Extend(1) = {.key_fingerprint = fingerprint,
                                .key = key_,
                                .time = time_,
                                .layout = layout,
                                .origin = line_number_};
  }

  void DropValues() {
    batch_.words.resize(words_before_);
    batch_.text_pool.resize(text_before_);
    line_feeds_ = 0;
  }

  std::string_view TextOf(Word word) const { return engine::TextOf(word, batch_.text_pool.view()); }

  [[gnu::noinline]] const char* Scan(const char* at, uint32_t& latest) {
    ForgetFaults();
    at = ScanFields(at);
    const char* const next = ReadTime(source_, at);
    if (next == nullptr) BlameTime(at);
    if (faulty_) return Refuse(at);

    const uint32_t layout = layouts_.FinishLine(batch_.words);
    if (latest != Layouts::kNone && latest != layout) layouts_.SuccessorOf(latest) = layout;
    AddPoint(latest = layout);
    return next;
  }

  // Goes on past a bad value, so that the lines of a later string are not taken for points.
  const char* ScanFields(const char* at) {
    layouts_.StartLine(key_.data());
    if (source_.SkipLineEnd(at) != nullptr) {
      Expected(at, !key_.contains("\\ ")
                       ? "a space and then a field such as value=1"
                       : "a field (a backslash before a space makes the space part of the name)");
      return at;
    }
    for (size_t count = 1;; ++count, ++at) {
      const char* const equals = source_.FindNameEnd(at);
      if (source_.Peek(equals) != '=') {
        Expected(at, "a field such as value=1");
        return equals;
      }
      if (count > kMaxFieldsPerLine) {
        Fault(at, "there are more fields than the limit of {}", kMaxFieldsPerLine);
      }
      if (count % kFieldsPerReserve == 0 && !Reserve().ok()) faulty_ = true;
      const std::string_view name(at, equals);
      ValueType type = ValueType::kString;
      Word word = 0;
      at = source_.Peek(equals + 1) == '"' ? ScanString(equals + 1, word)
                                           : ScanScalar(equals + 1, type, word);
      if (!faulty_) AddField(name, type, word);
      if (source_.Peek(at) != ',') return at;
    }
  }

  void AddField(std::string_view name, ValueType type, Word word) {
    const Status status = layouts_.AddField(name, type, word);
    if (status.ok()) return;
    faulty_ = true;
    cause_ = status.message();
  }

  const char* ScanScalar(const char* at, ValueType& type, Word& word) {
    const std::string_view value = TokenAt(at);
    const char* const after = at + value.size();
    type = TypeOf(value);
    if (ReadScalar(type, source_, at, word) != after) Expected(at, Expectation(type));
    return after;
  }

  const char* ScanString(const char* at, Word& word) {
    const uint32_t line_feeds_before = line_feeds_;
    const char* const after = ReadString(source_, at, batch_.text_pool, word, line_feeds_);
    if (after == nullptr) {
      BlameQuote(at);
      return at;
    }
    if (line_feeds_ != line_feeds_before) {
      long_string_ = {at, after};
      faulty_before_long_string_ = faulty_;
    }
    if (!IsStorable(TextOf(word))) {
      Fault(at, "the string is not valid UTF-8, or is over the limit of {} bytes", kMaxStringBytes);
    }
    return after;
  }

  // Up to the next delimiter or the line's end.
  std::string_view TokenAt(const char* at) const {
    const char* const end = source_.FindDelimiter(at);
    const bool ends_in_return = source_.Peek(end) == '\n' && end != at && end[-1] == '\r';
    return {at, ends_in_return ? end - 1 : end};
  }

  void ForgetFaults() {
    faulty_ = false;
    long_string_ = {};
  }

  // Keeps a line's first fault. It is put in words only if it will be listed.
  template <typename... Args>
  [[gnu::cold]] void Fault(const char* at, fmt::format_string<Args...> format, Args&&... args) {
    if (std::exchange(faulty_, true) || !CanListMore(report_)) return;
    cause_ = fmt::format("column {}: {}", at - key_.data() + 1,
                         fmt::format(format, std::forward<Args>(args)...));
  }

  [[gnu::cold]] void Expected(const char* at, std::string_view what) {
    if (faulty_ || !CanListMore(report_) || source_.SkipLineEnd(at) != nullptr) {
      return Fault(at, "expected {}, found the end of the line", what);
    }
    const std::string_view token(at, std::max<size_t>(TokenAt(at).size(), 1));
    if (const size_t place = token.find('\r'); place != std::string_view::npos) {
      return BlameReturn(at + place);
    }
    Fault(at, "expected {}, found {}", what, Quoted(token));
  }

  void BlameReturn(const char* at) {
    Fault(at, "found a carriage return within the line; end lines with LF or CR LF");
  }

  void BlameQuote(const char* quote) { Fault(quote, "the string has no closing quote"); }

  // Says why ReadTime failed.
  [[gnu::cold]] void BlameTime(const char* fields_end) {
    const char* const at = source_.SkipSpaces(fields_end);
    if (at == fields_end) return Expected(at, "a comma, a space or the end of the line");
    const std::string_view written = TokenAt(at);
    const std::string_view digits = written.substr(written.starts_with('-') ? 1 : 0);
    if (digits.empty() || digits.find_first_not_of("0123456789") != std::string_view::npos) {
      return Expected(at, "a whole number as the timestamp");
    }
    const char* const after = source_.SkipSpaces(at + written.size());
    if (source_.SkipLineEnd(after) == nullptr) {
      return Expected(after, "the end of the line after the timestamp");
    }
    Fault(at,
          "with precision {}, the timestamp {} is outside the years 1677 to 2262; check the "
          "precision parameter",
          scale_.name(), Quoted(written));
  }

  // Whether a bad line's string that spans lines was left open, and only ran into another line's
  // quote. If so the lines between are points; if not they are text, and must never be stored.
  bool WasLeftOpen(std::string_view string) const {
    const char* const after = string.data() + string.size();
    const bool ends_a_value = source_.Peek(after) == ',' || source_.Peek(after) == ' ' ||
                              source_.SkipLineEnd(after) != nullptr;
    if (!ends_a_value || string.ends_with("=\"")) return true;
    // The quote may be part of a name in a good line.
    engine::WriteBatch trial;
    const char* const last_line = string.data() + string.rfind('\n') + 1;
    return Parser(source_.RestOfLine(last_line), options_, trial).Run()->refused == 0;
  }

  // Gives up a line that was scanned up to `at`, and returns where to resume. Only its last long
  // string is ever read again, and no string can open within that, so the work stays linear.
  [[gnu::cold]] const char* Refuse(const char* at) {
    if (!long_string_.empty() && WasLeftOpen(long_string_)) {
      at = long_string_.data();
      faulty_ = faulty_before_long_string_;
      BlameQuote(at);
    }
    DropValues();
    line_feeds_ = std::count(key_.data(), at, '\n');
    ++report_.refused;
    if (CanListMore(report_)) {
      if (line_feeds_ != 0) {
        cause_ +=
            fmt::format(" (a string carries the line on to line {})", line_number_ + line_feeds_);
      }
      report_.refusals.push_back(
          {line_number_, cause_, Excerpt(source_.RestOfLine(key_.data()), kRefusalTextBytes)});
    }
    return source_.NextLine(at);
  }

  const std::string_view body_;
  const Source source_;
  const char* const inner_limit_;
  const LineProtocolOptions& options_;
  const TimeScale scale_;
  const Timestamp default_time_;
  KeyFingerprints key_fingerprints_;
  engine::WriteBatch& batch_;
  Layouts layouts_;
  IngestReport report_;
  Status room_;

  // The line being read.
  uint32_t line_number_ = 1;
  uint32_t line_feeds_ = 0;  // Within its strings.
  std::string_view key_;
  Timestamp time_ = 0;
  size_t words_before_ = 0;
  size_t text_before_ = 0;

  // What scanning it has found.
  bool faulty_ = false;
  std::string cause_;
  std::string_view long_string_;  // The last that spans lines, with its quotes.
  bool faulty_before_long_string_ = false;
};

}  // namespace

Result<IngestReport> Parse(std::string_view body, const LineProtocolOptions& options,
                           engine::WriteBatch& batch) {
  return Parser(body, options, batch).Run();
}

}  // namespace varve::server::line
