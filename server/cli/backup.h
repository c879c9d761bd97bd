#pragma once

#include <string>

#include "engine/base/status.h"

namespace varve::server {

struct BackupFlags {
  std::string data;
  std::string destination;
};

// `varve backup`: prints what was copied.
Status Backup(const BackupFlags& flags);

}  // namespace varve::server
