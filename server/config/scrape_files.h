// Reads what a Prometheus configuration says of scraping. Failures are as for a Setting.

#pragma once

#include "server/config/config.h"
#include "server/config/setting.h"

namespace varve::server {

// `list` is the value of scrape_files.
Status ReadScrapeFiles(const Setting& list, Config& config);

// The targets in a file of file_sd_configs, which is JSON or YAML.
Result<std::vector<scrape::Labels>> ParseTargetFile(const std::string& text,
                                                    const std::string& path);

}  // namespace varve::server
