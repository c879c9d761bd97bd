#pragma once

#include <istream>
#include <map>
#include <string>

#include "tests/compression/columns.h"

namespace varve::compression {

// The columns of one measurement and tag set, in order of time.
struct Table {
  struct Field {
    Type type;
    Column values;
  };

  Column times;
  std::map<std::string, Field> fields;
};

// Reads the plain line protocol that benchmarks use: float and integer fields, a timestamp, and no
// escapes. Throws std::runtime_error at any other line.
std::map<std::string, Table> ReadTables(std::istream& in);

}  // namespace varve::compression
