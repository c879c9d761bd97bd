// Pins the bytes of each kind of block, as docs/formats/blocks.md lays them out. Stored data must
// always decode. An encoder may learn to do better, and then its old bytes move to CheckReads.

#include <absl/strings/escaping.h>
#include <absl/strings/str_replace.h>
#include <doctest/doctest.h>

#include <limits>

#include "tests/compression/columns.h"

namespace varve::compression {
namespace {

std::string Hex(const std::string& bytes) { return absl::BytesToHexString(bytes); }
std::string FromHex(const std::string& hex) {
  return absl::HexStringToBytes(absl::StrReplaceAll(hex, {{" ", ""}}));
}

void CheckReads(Type type, const Column& column, const std::string& hex) {
  CHECK(Decoded(type, FromHex(hex), column.size()) == column);
}

void CheckPinned(Type type, const Column& column, const std::string& hex,
                 Effort effort = Effort::kBest) {
  CHECK(Hex(Encoded(type, column, effort)) == Hex(FromHex(hex)));
  CheckReads(type, column, hex);
}

bool Refuses(Type type, const std::string& hex, size_t count) {
  return !Decoded(type, FromHex(hex), count);
}

Column Repeated(const Column& pattern, size_t count) {
  Column column(count);
  for (size_t i = 0; i < count; ++i) column[i] = pattern[i % pattern.size()];
  return column;
}

TEST_CASE("the bytes of constant and polynomial blocks") {
  CheckPinned(Type::kIntegers, Column(1000, 0), "b1");
  CheckPinned(Type::kIntegers, {22}, "c7");
  CheckPinned(Type::kIntegers, Column(1000, -100), "00 c701");
  CheckPinned(Type::kIntegers, {10, 13, 16, 19, 22, 25}, "39 14 06");
  CheckPinned(Type::kIntegers, {0, 1, 4, 9, 16, 25, 36, 49}, "72 00 02 04");
}

TEST_CASE("the bytes of packed blocks") {
  CheckPinned(Type::kIntegers, {5, 8, 6, 7}, "02 0a 9c");
  CheckPinned(Type::kIntegers, {0, 20, 41, 61, 82, 103, 123, 143, 164}, "3a 00 28 9a");
  CheckPinned(Type::kBooleans, {1, 0, 0, 1, 1, 1, 0, 1, 1}, "01 00 b901");
  CheckPinned(Type::kIntegers, {INT64_MIN, INT64_MAX / 2}, "ae 0000000000000080 ffffffffffffff3f");
}

TEST_CASE("the bytes of a patched block") {
  Column column(200, 7);
  column[3] = 1007;
  column[150] = 6;
  CheckPinned(Type::kIntegers, column, "af 00 0e 02 03 d00f 9201 01");
}

TEST_CASE("the bytes of a scaled block") {
  CheckPinned(Type::kIntegers, Repeated({1, 4097, 12289, 8193}, 16), "b0 02 8020 02 00 b4b4b4b4");
}

TEST_CASE("the bytes of entropy-coded blocks") {
  const Column skewed = Repeated({0, 0, 1, 0, 0, -1, 0, 0, 20, 0, 1, 0, -300}, 64);
  CheckPinned(Type::kIntegers, skewed,
              "ab 00 00 b43918046d0561a11ace7c3165ae8c9827297be9c022cfa4924a2aa904");
  const Column noisy = Repeated({9, -14, 3, 20, -7, 900, 12, -2, -25, 6, -4000, 17, -11}, 64);
  CheckPinned(
      Type::kIntegers, noisy,
      "ab 06 03 3ee2645c2d1f7132ae968f381957cb479c8cabe5234ec6d5 "
      "b091f0363d631ed250318225aa6e77a588ea4780de0bf1b6fb4cc4b18ed8d0ebebd60f17700117700117");
}

TEST_CASE("the bytes of timestamp blocks") {
  CheckPinned(Type::kTimestamps, {1000, 2000, 3000}, "39 d00f d00f");
  Column jittered = Repeated({0, 1, 1, 0, 1, 0, 0, 0}, 48);
  for (size_t i = 0; i < jittered.size(); ++i) jittered[i] += 1000 * static_cast<int64_t>(i);
  CheckPinned(Type::kTimestamps, jittered, "fa e807 01 00 161616161616");
}

TEST_CASE("the bytes of decimal blocks") {
  CheckPinned(Type::kFloats, FloatColumn({5, 8, 6, 7}), "02 0a 9c");
  CheckPinned(Type::kFloats, FloatColumn({0.05, 0.08, 0.06, 0.07}), "ca 02 0a 9c");
  CheckPinned(Type::kFloats, FloatColumn({0.05F, 0.08F, 0.06F, 0.07F}), "f9 ca 02 0a 9c");
  CheckPinned(Type::kFloats, FloatColumn({0.1, 0.2, 0.1 + 0.2, 0.4}),
              "e0 02 02 e4 af 00 00 01 02 02");
}

TEST_CASE("the bytes of blocks of other floats") {
  const double infinity = std::numeric_limits<double>::infinity();
  CheckPinned(Type::kFloats, FloatColumn({infinity, infinity}), "f6 34 00 fe1f");
  CheckPinned(Type::kFloats, FloatColumn({infinity, -infinity}), "f6 74 01 fc3f 02");

  constexpr int64_t kPi = 0x400921fb54442d18;
  constexpr int64_t kE = 0x4005bf0a8b145769;
  CheckPinned(Type::kFloats, {kPi, kPi, kPi ^ 0x300000000, kPi}, "f7 182d4454fb210940 f6c10d");
  CheckPinned(Type::kFloats, Repeated({kPi, kE, kE}, 24),
              "f8 01 f6 00 ae 6957148b0abf0540 182d4454fb210940 01 00 499224");
}

TEST_CASE("the bytes of string blocks") {
  const std::string_view pool = "onoff";
  const std::vector<TextRef> values = {{0, 2}, {2, 3}, {2, 3}, {0, 2}};
  Bytes block;
  EncodeStrings(values, pool, Effort::kBest, block);
  CHECK(block.view() == FromHex("02 01 00 06 01 04 02") + "onoff");
  block.clear();
  EncodeStrings(std::span(values).subspan(1, 2), pool, Effort::kBest, block);
  CHECK(block.view() == FromHex("01 b4") + "off");
}

TEST_CASE("blocks that the encoders would write otherwise still decode") {
  CheckReads(Type::kIntegers, {1, 2, 5, 9}, "73 02 02 02 01");
  CheckReads(Type::kIntegers, {1, 2, 13, 14}, "af 39 02 02 01 01 14");
  CheckReads(Type::kFloats, {1, -1}, "f6 00 ae 0100000000000000 ffffffffffffffff");
}

TEST_CASE("malformed blocks are refused") {
  CHECK(Refuses(Type::kIntegers, "", 1));
  CHECK(Refuses(Type::kIntegers, "b1", 0));
  CHECK(Refuses(Type::kFloats, "b1", kMaxBlockValues + 1));
  CHECK(Refuses(Type::kIntegers, "72 00 02 04", 2));           // An order with no residuals.
  CHECK(Refuses(Type::kIntegers, "af 00 00 01 04 02", 4));     // A patch past the end.
  CHECK(Refuses(Type::kIntegers, "b0 00 02 b0 00 02 b1", 4));  // Scaled twice.
  CHECK(Refuses(Type::kIntegers, "ca b1", 4));                 // A float block.
  CHECK(Refuses(Type::kTimestamps, "fa 01 fa 01 b1", 4));      // A grid on a grid.
  CHECK(Refuses(Type::kBooleans, "b3", 4));                    // The value 2.
  CHECK(Refuses(Type::kFloats, "f8 00 b1 b2", 4));             // A rank past the dictionary.
  CHECK(Refuses(Type::kFloats, "f8 00 f8 00 b1 b1 b1", 4));    // A dictionary of a dictionary.
  CHECK(Refuses(Type::kFloats, "ff b1", 4));                   // A tag that is not in use.
}

}  // namespace
}  // namespace varve::compression
