// The server does the parsing. Here only the lines that hold a quote or a # get a closer look.

#include "server/client/import/line_cutter.h"

#include <algorithm>

#include "engine/base/error.h"
#include "server/http/text.h"
#include "server/protocol/line/values.h"
#include "server/protocol/row_rules.h"
#include "server/protocol/text.h"

namespace varve::client {
namespace {

using server::TakePrefix;
using server::line::Source;

// Holds a line with the longest string, were every byte of it escaped.
constexpr size_t kMaxLineBytes = 3 * server::kMaxStringBytes;

std::string_view FirstLines(std::string_view text, size_t count) {
  std::string_view rest = text;
  for (; count > 0 && !rest.empty(); --count) server::TakeUntil(rest, '\n');
  return text.substr(0, text.size() - rest.size());
}

size_t WholeLines(std::string_view text) { return text.rfind('\n') + 1; }

class LineProtocolCutter {
 public:
  // How many bytes of `text`, which ends with a whole line, make a piece. It starts with whatever
  // changes the database. 0 if more text is needed, of which the last has none.
  size_t Cut(std::span<char> bytes, bool is_last) {
    const std::string_view text(bytes.data(), bytes.size());
    const Source source(text);
    const auto find_mark = server::line::ByteSearch::Best().quote_or_hash;
    size_t cut = 0;      // The last start of a line that is in no string.
    size_t reached = 0;  // The end of the furthest string.
    for (size_t at = 0;;) {
      const size_t mark = find_mark(text.begin() + at, text.end()) - text.begin();
      if (mark == text.size()) return text.size();
      at += WholeLines(text.substr(at, mark - at));
      if (at >= reached) cut = at;
      std::string_view line = source.RestOfLine(&text[at]);
      TakePrefix(line, server::line::kByteOrderMark);
      line = server::Trim(line);
      if (!line.starts_with('#')) {
        const auto [next, strings_end] = SkipPoint(source, line.data());
        if (strings_end == nullptr && !is_last) return cut;
        if (strings_end != nullptr) reached = std::max<size_t>(reached, strings_end - text.data());
        at = next - text.data();
        continue;
      }
      const size_t next = source.NextLine(&text[at]) - text.data();
      if (line == "# DDL" || line.starts_with("# CONTEXT-")) {
        if (at != 0) return at;
        Obey(line, bytes.subspan(next));
      }
      at = next;
    }
  }

  // Empty unless the file has named one.
  const std::string& database() const { return database_; }
  const std::string& policy() const { return policy_; }

 private:
  struct Skipped {
    const char* next_line;
    const char* strings_end;  // Null if one has no end.
  };

  // Like the parser, it gives up a string that runs into another line's, and goes on after the line
  // that opened it.
  Skipped SkipPoint(const Source& source, const char* line) {
    const char* at = source.SkipSpaces(source.FindKeyEnd(line));
    for (;; ++at) {
      at = source.FindNameEnd(at);
      if (source.Peek(at) != '=') break;
      const char* const value = at + 1;
      if (source.Peek(value) != '"') {
        at = source.FindDelimiter(value);
      } else {
        engine::Word word = 0;
        uint32_t line_feeds = 0;
        scratch_.clear();
        at = server::line::ReadString(source, value, scratch_, word, line_feeds);
        const bool is_closed = at != nullptr && (source.Peek(at) == ',' || source.Peek(at) == ' ' ||
                                                 source.SkipLineEnd(at) != nullptr);
        if (!is_closed) return {source.NextLine(value), at};
      }
      if (source.Peek(at) != ',') break;
    }
    return {source.NextLine(at), at};
  }

  void Obey(std::string_view comment, std::span<char> rest) {
    if (TakePrefix(comment, "# CONTEXT-DATABASE:")) {
      database_ = server::Trim(comment);
      policy_.clear();
    } else if (TakePrefix(comment, "# CONTEXT-RETENTION-POLICY:")) {
      policy_ = server::Trim(comment);
    } else if (comment == "# DDL") {
      // Nothing has to be created. As comments, the statements keep the lines' numbers right.
      for (std::string_view text(rest.data(), rest.size()); !text.empty();) {
        const std::string_view line = server::Trim(server::TakeUntil(text, '\n'));
        if (line.empty()) continue;
        if (!line.starts_with("CREATE DATABASE ") && !line.starts_with("CREATE RETENTION ")) break;
        rest[line.data() - rest.data()] = '#';
      }
    }
  }

  std::string database_;
  std::string policy_;
  Bytes scratch_;
};

}  // namespace

Status CutIntoPieces(Input& input, Piece piece, const PieceSink& sink, size_t piece_bytes) {
  const bool is_plain = piece.format != server::ImportFormat::kLineProtocol;
  const std::string renamed = piece.database;
  std::string first_named;
  LineProtocolCutter cutter;
  for (size_t usual = piece_bytes, wanted = usual;;) {
    VARVE_TRY(input.Fill(wanted));
    Bytes& window = input.window();
    if (window.empty()) return {};
    std::string_view text = window.view().substr(0, wanted);
    if (wanted == usual) text = FirstLines(text, kPieceLines);
    const bool is_last = input.ended() && text.size() == window.size();
    const size_t whole = is_last ? text.size() : WholeLines(text);
    size_t size = is_plain ? whole : cutter.Cut({window.data(), whole}, is_last);
    if (size == 0 && wanted < kMaxLineBytes) {
      wanted = std::min(2 * wanted, kMaxLineBytes);
      continue;
    }
    // No string is that long, so the first line has left its quote open.
    if (size == 0 && whole != 0) size = window.view().find('\n') + 1;
    if (size == 0) {
      return Error(StatusCode::kInvalid, "{}: a line is longer than the limit of {} MiB",
                   input.name(), kMaxLineBytes >> 20);
    }

    piece.database =
        server::DatabaseLabel(renamed.empty() ? cutter.database() : renamed, cutter.policy());
    if (first_named.empty()) first_named = cutter.database();
    if (!renamed.empty() && first_named != cutter.database()) {
      return Error(StatusCode::kInvalid,
                   "{} holds the databases {} and {}, which --db would mix; leave it out",
                   input.name(), server::Quoted(first_named), server::Quoted(cutter.database()));
    }
    input.Take(size, piece.text);
    VARVE_TRY(sink(piece));
    piece.starts_file = false;
    // What is read beyond a piece's lines has to be moved to the next.
    wanted = usual = std::min(piece_bytes, text.size() + text.size() / 16 + 1);
  }
}

}  // namespace varve::client
