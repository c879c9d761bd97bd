#include "server/client/plot.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>

namespace varve::client {
namespace {

constexpr size_t kRows = 16;
constexpr size_t kRowsPerLabel = 3;  // Divides kRows - 1, so both ends have one.
constexpr size_t kMarginColumns = 12;
constexpr size_t kMaxLegendRows = 12;
constexpr std::array kColours = {Style::kGreen,   Style::kYellow, Style::kBlue,
                                 Style::kMagenta, Style::kCyan,   Style::kRed};

size_t PlotColumns(const Terminal& terminal) {
  return std::max<size_t>(terminal.columns, 40) - kMarginColumns;
}

Style ColourOf(size_t curve) { return kColours[curve % kColours.size()]; }

// Each character holds two dots across and four down.
class Canvas {
 public:
  struct Dot {
    long x;
    long y;  // From the top.
  };

  explicit Canvas(size_t columns) : columns_(columns), cells_(columns * kRows) {}

  void Line(Dot from, Dot to, Style style) {
    static constexpr uint8_t kBits[4][2] = {{1, 8}, {2, 16}, {4, 32}, {64, 128}};
    const long steps = std::max({std::abs(to.x - from.x), std::abs(to.y - from.y), 1L});
    for (long i = 0; i <= steps; ++i) {
      const double share = static_cast<double>(i) / steps;
      const long x = std::lround(std::lerp(from.x, to.x, share));
      const long y = std::lround(std::lerp(from.y, to.y, share));
      Cell& cell = cells_[y / 4 * columns_ + x / 2];
      cell = {static_cast<uint8_t>(cell.dots | kBits[y % 4][x % 2]), style};
    }
  }

  std::string Row(size_t row, const Terminal& terminal) const {
    std::string text;
    for (const auto [dots, style] : std::span(cells_).subspan(row * columns_, columns_)) {
      const char braille[] = {'\xE2', static_cast<char>(0xA0 | dots >> 6),
                              static_cast<char>(0x80 | (dots & 0x3F))};
      text += dots == 0 ? " " : terminal.Paint(style, {braille, sizeof braille});
    }
    text.resize(text.find_last_not_of(' ') + 1);
    return text;
  }

 private:
  struct Cell {
    uint8_t dots = 0;
    Style style = Style::kPlain;
  };

  const size_t columns_;
  std::vector<Cell> cells_;
};

// The lowest and highest finite value. The lowest is above the highest while there is none.
struct Extent {
  void Include(const Curve& curve) {
    for (const auto [time, value] : curve.points) {
      if (!std::isfinite(value)) continue;
      low = std::min(low, value);
      high = std::max(high, value);
    }
  }
  // Halves keep the widest extent finite.
  double ShareOf(double value) const {
    const double half_size = high / 2 - low / 2;
    return half_size > 0 ? (value / 2 - low / 2) / half_size : 0.5;
  }

  double low = HUGE_VAL;
  double high = -HUGE_VAL;
};

// With enough digits to tell values within `extent` apart, and a suffix for each factor of 1,000.
std::string FormatValue(double value, const Extent& extent) {
  if (!std::isfinite(value)) return std::isnan(value) ? "NaN" : value > 0 ? "+Inf" : "-Inf";
  const double size = std::max(std::abs(extent.low), std::abs(extent.high));
  const double spread = extent.high - extent.low;
  const double shared_digits = spread > 0 ? std::clamp(std::log10(size / spread), 0.0, 11.0) : 0;
  const int digits = 4 + static_cast<int>(shared_digits);
  std::string_view suffixes = " kMGTPE";
  while (std::abs(value) >= 999.95 && std::abs(value) < 1e21 && suffixes.size() > 1) {
    value /= 1000;
    suffixes.remove_prefix(1);
  }
  return fmt::format("{:.{}g}{}", value, digits, suffixes[0] == ' ' ? "" : suffixes.substr(0, 1));
}

// The axis, and under it times at even distances.
std::string DrawTimes(const PlotFrame& frame, size_t indent, size_t columns) {
  const WideTime length_ns = WideTime{frame.times.last} - frame.times.first;
  const WideTime minutes = length_ns / (60 * kNanosPerSecond);
  const char* const format = minutes < 15             ? "%H:%M:%S"
                             : minutes <= 24 * 60     ? "%H:%M"
                             : minutes < 30 * 24 * 60 ? "%b %d %H:%M"
                                                      : "%Y-%m-%d";
  const size_t gaps = std::max<size_t>(columns / 18, 1);
  std::string axis = std::string(indent, ' ') + " └";
  std::string labels;
  for (size_t gap = 0, drawn = 0; gap <= gaps; ++gap, ++drawn) {
    const size_t column = (columns - 1) * gap / gaps;
    for (; drawn < column; ++drawn) axis += "─";
    axis += "┬";
    const auto time = Saturate(frame.times.first + length_ns * column / (columns - 1));
    const std::string label = absl::FormatTime(format, absl::FromUnixNanos(time), frame.zone);
    labels.resize(indent + 2 + column - (label.size() - 1) * gap / gaps, ' ');
    labels += label;
  }
  const auto in_full = [&](Timestamp time) {
    return absl::FormatTime("%Y-%m-%d %H:%M %Z", absl::FromUnixNanos(time), frame.zone);
  };
  return fmt::format("{}\n{}\n{:{}}  {} to {}\n", axis, labels, "", indent,
                     in_full(frame.times.first), in_full(frame.times.last));
}

std::string DrawLegend(std::span<const Curve> curves, const Terminal& terminal) {
  const auto listed = curves.first(std::min(curves.size(), kMaxLegendRows));
  Table table({">MIN", ">MAX", ">LAST", "SERIES"});
  for (const Curve& curve : listed) {
    Extent own;
    own.Include(curve);
    const auto figure = [&](double value) {
      return own.low > own.high ? "-" : FormatValue(value, own);
    };
    // Nothing is lined up after the last column, so it may hold colour.
    table.Add({figure(own.low), figure(own.high), FormatValue(curve.points.back().value, own),
               terminal.Paint(ColourOf(&curve - curves.data()), curve.name)});
  }
  std::string text = table.Draw(terminal);
  if (listed.size() == curves.size()) return text;
  return text + fmt::format("and {} more\n", FormatCount(curves.size() - listed.size()));
}

}  // namespace

size_t PlotFrame::Resolution(const Terminal& terminal) { return 2 * PlotColumns(terminal); }

std::string DrawPlot(std::span<const Curve> curves, const PlotFrame& frame,
                     const Terminal& terminal) {
  Extent extent;
  for (const Curve& curve : curves) extent.Include(curve);
  if (extent.low > extent.high) return DrawLegend(curves, terminal);

  std::array<std::string, kRows> labels;
  size_t indent = 0;
  for (size_t row = 0; row < kRows; ++row) {
    const bool is_flat = extent.low == extent.high;
    if (is_flat ? row != kRows / 2 : row % kRowsPerLabel != 0) continue;
    labels[row] = FormatValue(std::lerp(extent.high, extent.low, row / (kRows - 1.0)), extent);
    indent = std::max(indent, labels[row].size());
  }
  const size_t columns = PlotColumns(terminal) + kMarginColumns - indent - 3;

  Canvas canvas(columns);
  const auto length_ns = static_cast<double>(WideTime{frame.times.last} - frame.times.first);
  for (const Curve& curve : curves) {
    std::optional<Canvas::Dot> last_dot;
    WideTime last_time = 0;
    for (const auto [time, value] : curve.points) {
      if (!std::isfinite(value) || time - last_time > frame.step_ns) last_dot.reset();
      if (!std::isfinite(value)) continue;
      const double across =
          static_cast<double>(WideTime{time} - frame.times.first) / std::max(length_ns, 1.0);
      // The extremes lie in the middle of their rows, beside their labels.
      const Canvas::Dot dot = {std::lround(std::clamp(across, 0.0, 1.0) * (2 * columns - 1)),
                               2 + std::lround((1 - extent.ShareOf(value)) * 4 * (kRows - 1))};
      canvas.Line(last_dot.value_or(dot), dot, ColourOf(&curve - curves.data()));
      last_dot = dot;
      last_time = time;
    }
  }

  std::string text;
  for (size_t row = 0; row < kRows; ++row) {
    text += fmt::format("{:>{}} {}{}\n", labels[row], indent, labels[row].empty() ? "│" : "┤",
                        canvas.Row(row, terminal));
  }
  return text + DrawTimes(frame, indent, columns) + "\n" + DrawLegend(curves, terminal);
}

}  // namespace varve::client
