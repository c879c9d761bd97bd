// The two text formats in which programs expose metrics: Prometheus's own, and OpenMetrics.
// Failures are kInvalid, and give the cause without the line's number.

#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/base/status.h"
#include "engine/base/time.h"
#include "engine/model/metric.h"

namespace varve::server {

struct ExposedLine {
  enum Kind : uint8_t { kOther, kSample, kDescription, kEnd };

  // Looks into a sample's labels only as far as it must to find their end. `text` is borrowed.
  static Result<ExposedLine> Parse(std::string_view text, bool is_open_metrics);

  Kind kind = kOther;
  std::string_view series;  // The name and labels as written, or all of a HELP, TYPE or UNIT line.
  double value = 0;
  std::optional<Timestamp> time;
  bool has_exemplar = false;
};

// Replaces `labels` with those of ExposedLine::series, __name__ included, sorted by name. Their
// values may be empty.
using ExposedLabels = std::vector<std::pair<std::string, std::string>>;
Status ReadExposedLabels(std::string_view series, ExposedLabels& labels);

// Adds what a description says to the last of `families`, or to a new one if it names another.
void AddDescription(std::string_view line, std::vector<engine::MetricMetadata>& families);

}  // namespace varve::server
