#pragma once

#include <string>

#include "engine/base/status.h"

namespace varve::server {

// `varve check --data`: prints what is damaged, and fails with kCorruption if anything is.
Status CheckData(const std::string& directory);

// `varve check --repair`: prints what was done, and what is missing.
Status RepairData(const std::string& directory);

}  // namespace varve::server
