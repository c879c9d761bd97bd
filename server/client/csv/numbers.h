#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "engine/base/status.h"

namespace varve::client::csv {

// Whether a cell says that there is no value, as "", "NA" and "-" do.
bool IsMissing(std::string_view cell);

// A cell that holds a number or a boolean.
struct WrittenNumber {
  static std::optional<WrittenNumber> Scan(std::string_view cell);

  // As line protocol spells it, if the decimal mark is a point and if it is a comma. One may be
  // empty, where the cell cannot be read so.
  std::string with_point;
  std::string with_comma;
  std::string unit;  // As in "21.5 °C", "45%" and "$3".
};

// Knows one file's decimal mark, from a flag or from the numbers that can be read in only one way.
class DecimalMark {
 public:
  DecimalMark(std::string_view flag, char delimiter) : flag_(flag), delimiter_(delimiter) {}

  void Learn(const WrittenNumber& number);
  // Empty if the number is not written with the mark that the flag gave. Fails if it is in doubt.
  Result<std::string_view> Choose(const WrittenNumber& number, std::string_view cell);

 private:
  std::string_view flag_;
  char delimiter_;
  bool point_seen_ = false;
  bool comma_seen_ = false;
};

// Removes the digits that `text` starts with, and returns them.
std::string_view TakeDigits(std::string_view& text);

}  // namespace varve::client::csv
