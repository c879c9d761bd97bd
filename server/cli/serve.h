#pragma once

#include <optional>
#include <string>

#include "engine/base/status.h"

namespace varve::server {

// The flags of `varve serve`, as typed.
struct ServeFlags {
  std::string data = "./varve-data";
  std::string listen = "127.0.0.1:8086";
  std::string memory;  // Empty for all that the machine or the control group allows.
  std::optional<std::string> config;
  bool demo = false;  // Then the data folder and the configuration are the demo's own.
  bool no_auth = false;
};

// Serves until SIGTERM or SIGINT, and reloads the configuration on SIGHUP. Fails if it cannot
// start. Requires: no other thread is running.
Status Serve(const ServeFlags& flags);

}  // namespace varve::server
