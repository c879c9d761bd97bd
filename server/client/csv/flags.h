#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace varve::client::csv {

// What a user says of a table, as docs/command-line.md describes it. Empty leaves it to the file.
struct Flags {
  std::string measurement;
  // Names of columns.
  std::vector<std::string> time;
  std::vector<std::string> tags;
  std::vector<std::string> texts;
  std::vector<std::string> numbers;
  std::vector<std::string> ignored;

  std::vector<std::string> columns;  // In place of a header.
  uint64_t header_line = 0;
  std::string timezone;
  std::string date_order;
  std::string repeated_hour;
  std::string decimal;
  bool serial_dates = false;
};

}  // namespace varve::client::csv
