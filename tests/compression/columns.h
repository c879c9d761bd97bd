#pragma once

// Seeded columns of many shapes, and one way to code every kind of numeric column.

#include <cstdint>
#include <optional>
#include <random>
#include <string>
#include <string_view>
#include <vector>

#include "compression/block.h"

namespace varve::compression {

// Floats are held as their bits, so that comparing columns compares NaN payloads and signs of zero.
using Column = std::vector<int64_t>;

// The NaN with which Prometheus ends a series.
inline constexpr int64_t kStaleMarker = 0x7ff0000000000002;

enum class Type : uint8_t { kTimestamps, kIntegers, kFloats, kBooleans };

// Spells out its distributions, since the standard's differ from one library to the next.
class Random {
 public:
  explicit Random(uint64_t seed) : engine_(seed) {}

  int64_t Word() { return static_cast<int64_t>(engine_()); }
  int64_t Below(uint64_t limit) { return static_cast<int64_t>(engine_() % limit); }
  // Of a random width, so that every magnitude is as likely as any other.
  int64_t AnySize() {
    const int64_t shift = Below(64);
    return Word() >> shift;
  }
  bool OneIn(uint64_t count) { return Below(count) == 0; }
  double Unit() { return static_cast<double>(engine_() >> 11) * 0x1p-53; }
  double Normal() {
    double sum = -6;
    for (int i = 0; i < 12; ++i) sum += Unit();
    return sum;
  }

 private:
  std::mt19937_64 engine_;
};

struct Shape {
  std::string_view name;
  Type type;
  Column (*make)(Random& random, size_t count);
};

// Shapes that metrics and sensors have.
std::span<const Shape> TypicalShapes();
const Shape& TypicalShape(std::string_view name);

// Those, and shapes that aim at the codecs' edges.
std::vector<Shape> AllShapes();

Column FloatColumn(const std::vector<double>& floats);

void Encode(Type type, std::span<const int64_t> values, Effort effort, Bytes& out);
[[nodiscard]] bool Decode(Type type, std::string_view block, std::span<int64_t> out);

std::string Encoded(Type type, const Column& values, Effort effort);
// Works on buffers of the exact size, so that a sanitizer sees any access beyond them.
std::optional<Column> Decoded(Type type, std::string_view block, size_t count);

}  // namespace varve::compression
