#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "tests/server/protocol/recording_database.h"

namespace varve::server::test {

struct ReferenceResult {
  std::vector<Point> points;
  std::vector<uint32_t> bad_lines;
  // False if it stopped at a bad line with a string that may span lines. The grammar does not say
  // where such a line ends.
  bool complete = true;
};

// Line protocol in nanoseconds, read a byte at a time and with none of the real parser's code.
ReferenceResult ParsePlainly(std::string_view body, Timestamp now);

}  // namespace varve::server::test
