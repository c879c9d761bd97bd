#pragma once

// Text for people. Data goes to standard output, and all else to standard error.

#include <cstdint>
#include <cstdio>
#include <string>
#include <string_view>
#include <vector>

#include "engine/base/status.h"

namespace varve::client {

// The codes of ANSI's styles.
enum class Style : uint8_t {
  kPlain,
  kBold,
  kFaint,
  kRed = 31,
  kGreen,
  kYellow,
  kBlue,
  kMagenta,
  kCyan
};

// What one output stream can show.
struct Terminal {
  // There is colour only on a terminal, and only while NO_COLOR is unset or empty.
  static Terminal Of(std::FILE* stream);

  std::string Paint(Style style, std::string_view text) const;

  bool interactive = false;
  bool colour = false;
  size_t columns = 80;
};

// Fails if standard output does not take it all.
Status Print(std::string_view data);
// For whole lines that hold users' text as it is. A terminal gets control characters spelled out.
Status PrintVerbatim(std::string_view data);
// Takes a line on standard error, in place of any progress bar.
void Tell(std::string_view line);

// Users' text, with control characters spelled out, so that it cannot steer a terminal.
std::string Printable(std::string_view text);
// The columns that printable text takes.
size_t WidthOf(std::string_view text);

// As in "1,234,567", and "1 line" or "2 lines".
std::string FormatCount(uint64_t count);
std::string Counted(uint64_t count, std::string_view noun);

// Lines up cells of printable text under a header.
class Table {
 public:
  // A heading that starts with '>' is of a column that keeps to the right.
  explicit Table(std::vector<std::string> headings);

  void Add(std::vector<std::string> cells) { rows_.push_back(std::move(cells)); }
  bool empty() const { return rows_.size() == 1; }
  std::string Draw(const Terminal& terminal) const;

 private:
  std::vector<std::vector<std::string>> rows_;
  std::vector<bool> keeps_right_;
};

}  // namespace varve::client
