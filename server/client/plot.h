#pragma once

#include <absl/time/time.h>

#include <span>
#include <string>
#include <vector>

#include "engine/base/time.h"
#include "server/client/terminal.h"

namespace varve::client {

struct Curve {
  struct Point {
    Timestamp time;
    double value;
  };
  std::string name;           // Printable.
  std::vector<Point> points;  // In rising time.
};

struct PlotFrame {
  // How many points across `terminal` can show.
  static size_t Resolution(const Terminal& terminal);

  TimeRange times;
  int64_t step_ns;  // Points further apart are not joined.
  absl::TimeZone zone;
};

// Draws the curves in Braille dots, with axes and a legend. What is not finite leaves a gap.
std::string DrawPlot(std::span<const Curve> curves, const PlotFrame& frame,
                     const Terminal& terminal);

}  // namespace varve::client
