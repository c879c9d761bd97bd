// Holds the codecs to what information theory allows for each shape, so that worse packing fails.

#include <doctest/doctest.h>

#include <bit>
#include <cmath>
#include <numbers>

#include "compression/gorilla.h"
#include "tests/compression/columns.h"

namespace varve::compression {
namespace {

template <typename Encoder>
double BitsPerValue(const Shape& shape, size_t count, const Encoder& encode) {
  constexpr size_t kBlocks = 20;
  Random random(1);
  Bytes out;
  for (size_t i = 0; i < kBlocks; ++i) encode(shape.make(random, count), out);
  return 8.0 * out.size() / (kBlocks * count);
}

double Bits(std::string_view name, Effort effort = Effort::kBest, size_t count = kMaxBlockValues) {
  const Shape& shape = TypicalShape(name);
  return BitsPerValue(shape, count, [&](const Column& column, Bytes& out) {
    Encode(shape.type, column, effort, out);
  });
}

// Of the steps of a normal walk that is read to whole units. Rounding each end adds 1/12 of
// variance.
double WalkEntropy(double pace) {
  return std::log2(2 * std::numbers::pi * std::numbers::e * (pace * pace + 1.0 / 6)) / 2;
}

double CoinEntropy(double chance) {
  return -chance * std::log2(chance) - (1 - chance) * std::log2(1 - chance);
}

TEST_CASE("walks cost little more than their entropy, in whatever form they come") {
  CHECK(Bits("percentages") < WalkEntropy(1) + 0.15);
  CHECK(Bits("decimals") < WalkEntropy(3) + 0.25);
  CHECK(Bits("single_decimals") < WalkEntropy(3) + 0.25);
  CHECK(Bits("computed_decimals") < WalkEntropy(3) + 0.6);
  CHECK(Bits("counter") < WalkEntropy(20) + 0.3);
  CHECK(Bits("pages") < WalkEntropy(50) + 0.3);
  CHECK(Bits("singles") < WalkEntropy(0.05 * 0x1p19) + 0.3);
  CHECK(Bits("doubles") < WalkEntropy(0.005 * 0x1p51) + 0.4);
}

TEST_CASE("data of under a bit a value is stored in under a bit") {
  CHECK(Bits("rare_events") < CoinEntropy(1.0 / 20) + 0.15);
  CHECK(Bits("switch") < CoinEntropy(1.0 / 50) + 0.15);
  CHECK(Bits("gapped_times") < 0.5);
  CHECK(Bits("steady_times", Effort::kFast) < 0.125);
  CHECK(Bits("constant", Effort::kFast) < 0.04);
}

TEST_CASE("jitter is paid for once") { CHECK(Bits("jittered_times") < std::log2(50) + 0.6); }

TEST_CASE("floats of few values cost little more than their ranks") {
  CHECK(Bits("ratios") < WalkEntropy(4) + 0.8);
}

TEST_CASE("no float shape takes more than Gorilla would, and full-precision ones take less") {
  for (const Shape& shape : TypicalShapes()) {
    if (shape.type != Type::kFloats) continue;
    INFO(shape.name);
    const double gorilla = BitsPerValue(shape, kMaxBlockValues, EncodeGorilla);
    CHECK(Bits(shape.name) <= gorilla);
    if (shape.name == "singles" || shape.name == "doubles") {
      CHECK(Bits(shape.name, Effort::kFast) < 0.95 * gorilla);
    }
  }
}

TEST_CASE("float32 values with a staleness marker still take under half their size") {
  Random random(1);
  Column column = TypicalShape("singles").make(random, kMaxBlockValues);
  column.back() = kStaleMarker;
  CHECK(Encoded(Type::kFloats, column, Effort::kBest).size() < 3 * column.size());
}

TEST_CASE("short blocks have short headers") {
  CHECK(Bits("percentages", Effort::kFast, 1) <= 3 * 8);
  CHECK(Bits("percentages", Effort::kFast, 20) * 20 <= 4 * 8 + 19 * 3);
  CHECK(Bits("switch", Effort::kFast, 12) * 12 <= 2 * 8);
}

TEST_CASE("a stray value costs only its own bytes") {
  Random random(1);
  for (const char* name : {"constant", "counter", "decimals", "single_decimals"}) {
    for (const double stray :
         {std::bit_cast<double>(kStaleMarker), -0.0, std::numbers::pi, 1e300}) {
      for (const size_t place : {0, 500, 1023}) {
        INFO(std::string(name), ", ", stray, " at ", place);
        Column column = TypicalShape(name).make(random, kMaxBlockValues);
        const size_t clean_bytes = Encoded(Type::kFloats, column, Effort::kBest).size();
        column[place] = FloatColumn({stray})[0];
        CHECK(Encoded(Type::kFloats, column, Effort::kBest).size() <= clean_bytes + 40);
      }
    }
  }
}

}  // namespace
}  // namespace varve::compression
