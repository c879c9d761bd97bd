#pragma once

#include <memory>
#include <string>

#include "engine/preview.h"
#include "server/config/config.h"

namespace varve::server {

// As in "1.2 GiB".
std::string FormatSize(uint64_t bytes);

// A preview, and the configuration whose policies it is about.
struct Forecast {
  std::shared_ptr<const Config> config;
  engine::Preview preview;
};

// As in "raw until 7d old, then every 1m until 90d old, then deleted".
std::string DescribeLife(const engine::Policy& policy);

// Logs each policy with how much it will downsample and expire next, and when.
void LogForecast(const Forecast& forecast);

}  // namespace varve::server
