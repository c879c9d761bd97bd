#include "engine/base/logging.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <array>

namespace varve {

void LogLine(Severity severity, std::string_view line) {
  static spdlog::logger logger = [] {
    spdlog::logger made("varve", std::make_shared<spdlog::sinks::stderr_sink_mt>());
    made.set_pattern("%Y-%m-%dT%H:%M:%S.%eZ %l %v", spdlog::pattern_time_type::utc);
    return made;
  }();
  constexpr std::array kLevels = {spdlog::level::info, spdlog::level::warn, spdlog::level::err};
  logger.log(kLevels[static_cast<size_t>(severity)], line);
}

}  // namespace varve
