#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/base/status.h"
#include "server/client/csv/flags.h"
#include "server/client/csv/records.h"

namespace varve::client::csv {

// Where a file's table is, as its first rows show.
struct Frame {
  // Nothing if no header has times under it.
  static std::optional<Frame> Find(std::string_view start, const Flags& flags);

  char delimiter = ',';
  Record header;                // At line 0 if a flag gave the names.
  uint64_t first_row_line = 0;  // What lies between the two, such as units, is no data.
  size_t time_column = 0;
  bool has_rival = false;  // Another line before the rows could have been the header.
};

struct Column {
  enum Role : uint8_t { kIgnored, kTime, kTag, kNumber, kText };

  std::string name;
  Role role = kIgnored;
  std::optional<std::string> unit;  // That of its first number.
};

// What each column is, by the flags or else by `rows`, which are the table's first. A failure is
// kInvalid. What was decided for the user is added to `notes`.
Result<std::vector<Column>> ColumnsOf(const Frame& frame, const std::vector<Record>& rows,
                                      const Flags& flags, std::vector<std::string>& notes);

// A header's cell as a name: on one line, and without the # that makes it a comment.
std::string NameOf(std::string_view cell);

}  // namespace varve::client::csv
