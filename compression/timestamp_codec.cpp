// Steady times are one difference to the integer codec, and drifting ones small deltas of deltas.
// Times that jitter around a steady grid get a codec of their own, which stores how far each is off
// the grid: differencing would count every jitter twice.

#include <cassert>
#include <optional>

#include "compression/block.h"
#include "compression/integer_codec.h"

namespace varve::compression {
namespace {

// In a shorter block the grid's step costs more than it saves.
constexpr size_t kMinValuesForGrid = 48;

// The roundest step that the first and last time allow, if the intervals differ by under a step.
std::optional<int64_t> GuessGridStep(Words times, Range intervals) {
  const auto count = static_cast<int64_t>(times.size() - 1);
  const int64_t mean = WrappingSub(times.back(), times.front()) / count;
  if (mean <= 0 || intervals.length() == 0 || intervals.length() >= static_cast<uint64_t>(mean)) {
    return std::nullopt;
  }
  const uint64_t tolerance = intervals.length() / count + 1;
  int64_t step = mean;
  for (int64_t unit = 10; unit <= mean; unit *= 10) {
    const int64_t rounded = (mean + unit / 2) / unit * unit;
    if (Magnitude(rounded - mean) > tolerance) break;
    step = rounded;
  }
  return step;
}

bool TryGrid(Words times, Effort effort, Bytes& out) {
  const Range intervals = Simd().survey(times)[1];
  const std::optional<int64_t> step = GuessGridStep(times, intervals);
  if (!step) return false;
  Scratch<int64_t> storage;
  const MutableWords offsets = storage.first(times.size());
  Simd().fill_line(offsets, 0, -*step);
  Simd().add(offsets, times.data());
  if (Simd().range(offsets).length() >= intervals.length()) return false;
  PutTag(kGridTag, out);
  PutVarint(*step, out);
  EncodeIntegers(offsets, effort, out);
  return true;
}

}  // namespace

void EncodeTimestamps(std::span<const int64_t> times, Effort effort, Bytes& out) {
  assert(IsBlockSize(times.size()));
  if (effort == Effort::kFast || times.size() < kMinValuesForGrid || !TryGrid(times, effort, out)) {
    EncodeIntegers(times, effort, out);
  }
}

bool DecodeTimestamps(std::string_view block, std::span<int64_t> out) {
  WireReader in(block);
  if (!TakeTag(kGridTag, in)) return DecodeIntegers(block, out);
  const auto step = static_cast<int64_t>(in.Varint());
  if (!DecodeIntegers(in.rest(), out)) return false;
  Scratch<int64_t> grid;
  Simd().fill_line(grid.first(out.size()), 0, step);
  Simd().add(out, grid.items.data());
  return true;
}

}  // namespace varve::compression
