#pragma once

#include <cstddef>
#include <string>

#include "server/client/connection.h"

namespace varve::client {

struct StatusFlags {
  std::string format = "table";
  size_t top = 10;  // The length of each ranking.
};

// `varve status`. A part that the server withholds is left out, and fails the whole afterwards.
Status ShowStatus(const Remote& remote, const StatusFlags& flags);

}  // namespace varve::client
