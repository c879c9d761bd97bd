#pragma once

#include <string>
#include <vector>

#include "server/client/connection.h"
#include "server/client/csv/flags.h"

namespace varve::client {

struct ImportFlags {
  std::vector<std::string> files;
  std::string format;
  std::string database;
  std::vector<std::string> labels;
  std::string precision;
  std::string encoding;
  std::string retry_for = "5m";
  bool dry_run = false;
  csv::Flags csv;
};

// `varve import`. Fails with kUnprocessable, after storing all the rest, if some lines were bad.
Status Import(const Remote& remote, const ImportFlags& flags);

}  // namespace varve::client
