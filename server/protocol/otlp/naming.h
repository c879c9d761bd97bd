// How OpenTelemetry's names become Prometheus's.

#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "compression/buffer.h"

namespace varve::server::otlp {

enum class Role : uint8_t { kCounter, kGauge, kOther };

// With the unit, and then _total for a counter, or _ratio for a gauge of unit 1. Empty if the name
// has no letter or digit.
std::string MetricName(std::string_view name, std::string_view unit, Role role);
// As in bytes_per_second for By/s.
std::string UnitName(std::string_view unit);
void AppendLabelName(std::string_view attribute, Bytes& out);

}  // namespace varve::server::otlp
