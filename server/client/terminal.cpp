#include "server/client/terminal.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <boost/locale/encoding_utf.hpp>
#include <cerrno>
#include <clocale>
#include <cstdlib>
#include <cstring>
#include <cwchar>

#include "engine/base/error.h"
#include "server/protocol/text.h"

namespace varve::client {
namespace {

std::string_view Variable(const char* name) {
  const char* const value = std::getenv(name);
  return value == nullptr ? "" : value;
}

}  // namespace

Terminal Terminal::Of(std::FILE* stream) {
  Terminal terminal{.interactive = isatty(fileno(stream)) == 1 && Variable("TERM") != "dumb"};
  terminal.colour = terminal.interactive && Variable("NO_COLOR").empty();
  winsize size{};
  if (ioctl(fileno(stream), TIOCGWINSZ, &size) == 0 && size.ws_col > 0) {
    terminal.columns = size.ws_col;
  }
  return terminal;
}

std::string Terminal::Paint(Style style, std::string_view text) const {
  if (!colour || style == Style::kPlain) return std::string(text);
  return fmt::format("\x1b[{}m{}\x1b[0m", static_cast<int>(style), text);
}

Status Print(std::string_view data) {
  if (data.empty()) return {};
  if (std::fwrite(data.data(), data.size(), 1, stdout) == 1 && std::fflush(stdout) == 0) return {};
  return Error(StatusCode::kIo, "cannot write to standard output: {}", std::strerror(errno));
}

Status PrintVerbatim(std::string_view data) {
  static const bool is_terminal = isatty(STDOUT_FILENO) == 1;
  if (!is_terminal) return Print(data);
  // Data may come in pieces, and a character must be judged whole.
  static std::string line;
  std::string shown;
  for (const char byte : data) {
    if (byte != '\n') {
      line.push_back(byte);
      continue;
    }
    if (line.ends_with('\r')) line.pop_back();
    shown.append(Printable(std::exchange(line, {}))).push_back('\n');
  }
  return Print(shown);
}

void Tell(std::string_view line) {
  static const bool interactive = Terminal::Of(stderr).interactive;
  std::fputs(fmt::format("{}{}\n", interactive ? "\r\x1b[K" : "", line).c_str(), stderr);
}

std::string Printable(std::string_view text) {
  std::string printable = server::Excerpt(text, SIZE_MAX);
  // Terminals also obey U+0080 to U+009F.
  for (size_t at = 0; (at = printable.find('\xC2', at)) != std::string::npos; ++at) {
    const auto code = static_cast<uint8_t>(printable[at + 1]);
    if (code < 0xA0) printable.replace(at, 2, fmt::format("\\u{:04x}", code));
  }
  return printable;
}

size_t WidthOf(std::string_view text) {
  static const locale_t unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  const locale_t before = uselocale(unicode);
  size_t width = 0;
  for (const wchar_t character :
       boost::locale::conv::utf_to_utf<wchar_t>(text.data(), text.data() + text.size())) {
    width += std::abs(wcwidth(character));  // What it does not know is -1.
  }
  uselocale(before);
  return width;
}

std::string FormatCount(uint64_t count) {
  return count < 1000 ? std::to_string(count)
                      : fmt::format("{},{:03}", FormatCount(count / 1000), count % 1000);
}

std::string Counted(uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", FormatCount(count), noun, count == 1 ? "" : "s");
}

Table::Table(std::vector<std::string> headings) {
  for (std::string& heading : headings) {
    keeps_right_.push_back(heading.starts_with('>'));
    if (keeps_right_.back()) heading.erase(0, 1);
  }
  Add(std::move(headings));
}

std::string Table::Draw(const Terminal& terminal) const {
  std::vector<size_t> widths(keeps_right_.size());
  for (const auto& row : rows_) {
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], WidthOf(row[i]));
  }
  std::string text;
  for (const auto& row : rows_) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string padding(widths[i] - WidthOf(row[i]), ' ');
      line.append(keeps_right_[i] ? padding + row[i] : row[i] + padding).append("  ");
    }
    line.resize(line.find_last_not_of(' ') + 1);
    text.append(terminal.Paint(text.empty() ? Style::kBold : Style::kPlain, line)).push_back('\n');
  }
  return text;
}

}  // namespace varve::client
