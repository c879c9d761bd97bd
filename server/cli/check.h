#pragma once

#include <optional>
#include <string>

#include "engine/base/status.h"

namespace varve::server {

struct CheckFlags {
  std::string data;
  bool repair = false;
  std::optional<std::string> config;
};

// `varve check`: prints what a configuration means and fails as a start would, or else checks or
// repairs the data folder.
Status Check(const CheckFlags& flags);

}  // namespace varve::server
