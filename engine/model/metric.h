#pragma once

#include <string>
#include <string_view>

#include "engine/model/label.h"

namespace varve::engine {

// The field that adds nothing to its measurement's name.
inline constexpr std::string_view kValueField = "value";

// A series name, and the measurement and field that spell it. The text is borrowed.
struct Metric {
  Label name;  // The __name__ label.
  std::string_view measurement;
  std::string_view field;
};

inline std::string MetricName(std::string_view measurement, std::string_view field) {
  std::string name(measurement);
  if (field != kValueField) name.append("_").append(field);
  return name;
}

// What a sender declared about a family of metrics.
struct MetricMetadata {
  std::string name;
  std::string type;  // As Prometheus spells it: "counter", "gauge", "unknown" and so on.
  std::string help;
  std::string unit;

  bool operator==(const MetricMetadata&) const = default;
};

}  // namespace varve::engine
