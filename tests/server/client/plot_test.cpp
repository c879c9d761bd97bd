#include "server/client/plot.h"

#include <doctest/doctest.h>

#include <cfloat>
#include <cmath>
#include <sstream>

namespace varve::client {
namespace {

// A value a minute.
std::vector<std::string> Plot(const std::vector<double>& values, size_t columns = 80) {
  constexpr int64_t kStep = 60 * kNanosPerSecond;
  Curve curve{"m"};
  for (const double value : values)
    curve.points.push_back({std::ssize(curve.points) * kStep, value});
  const PlotFrame frame = {{0, curve.points.back().time}, kStep, absl::UTCTimeZone()};
  std::istringstream text(DrawPlot({&curve, 1}, frame, {.columns = columns}));
  std::vector<std::string> lines;
  while (std::getline(text, lines.emplace_back())) {
  }
  return lines;
}

TEST_CASE("a line joins neighbours, and leaves a gap at what is not finite") {
  CHECK(Plot({0, 1500})[6].starts_with(" 900 ┤ "));
  CHECK(Plot({0, NAN, 1500})[6] == " 900 ┤");
  CHECK(Plot({0, NAN, 1500})[15] == "   0 ┤⠄");
}

TEST_CASE("labels tell apart values that differ little") {
  const auto lines = Plot({1013.25, 1013.28});
  CHECK(lines[0].starts_with(" 1.01328k"));
  CHECK(lines[3].starts_with("1.013274k"));
}

TEST_CASE("any values fit any terminal") {
  const std::vector<double> cases[] = {
      {5},           {0, 0}, {-DBL_MAX, DBL_MAX},        {0, 5e-324},
      {HUGE_VAL, 1}, {NAN},  {-1e300, -1.0000000001e300}};
  for (const auto& values : cases) {
    for (const size_t columns : {1, 80, 300}) {
      for (const std::string& line : Plot(values, columns)) {
        CHECK_MESSAGE(WidthOf(line) <= std::max<size_t>(columns, 70), line);
      }
    }
  }
}

}  // namespace
}  // namespace varve::client
