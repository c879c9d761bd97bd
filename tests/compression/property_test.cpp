// What holds for every numeric block, checked on seeded columns of every shape and length.

#include <doctest/doctest.h>
#include <hwy/targets.h>

#include <algorithm>
#include <functional>

#include "compression/kernels.h"
#include "tests/compression/columns.h"

namespace varve::compression {
namespace {

using Property = std::function<void(Type type, const Column& column, Effort effort)>;

void ForManyColumns(uint64_t seeds, const Property& check) {
  for (const Shape& shape : AllShapes()) {
    for (uint64_t seed = 1; seed <= seeds; ++seed) {
      Random random(seed);
      const size_t any_count = 1 + random.Below(seed % 2 == 0 ? 40 : kMaxBlockValues);
      const size_t count = seed % 16 == 1 ? kMaxBlockValues : any_count;
      const Column column = shape.make(random, count);
      for (const Effort effort : {Effort::kFast, Effort::kBest}) {
        INFO(shape.name, ", seed ", seed, ", ", count, " values, effort ", effort);
        check(shape.type, column, effort);
      }
    }
  }
}

// Makes Highway choose one instruction set while it lives.
class ForcedTarget {
 public:
  explicit ForcedTarget(int64_t target) { Force(target); }
  ~ForcedTarget() { Force(0); }

 private:
  static void Force(int64_t targets) {
    hwy::SetSupportedTargetsForTest(targets);
    ActiveKernels() = DispatchKernels();
  }
};

TEST_CASE("every column comes back bit for bit, and grows by three bytes at most") {
  ForManyColumns(400, [](Type type, const Column& column, Effort effort) {
    const std::string block = Encoded(type, column, effort);
    REQUIRE(Decoded(type, block, column.size()) == column);
    REQUIRE(block.size() <= column.size() * sizeof(int64_t) + 3);
  });
}

TEST_CASE("an encoder appends, and leaves what the buffer held") {
  ForManyColumns(10, [](Type type, const Column& column, Effort effort) {
    Bytes out;
    out.Append("before");
    Encode(type, column, effort, out);
    REQUIRE(out.view() == "before" + Encoded(type, column, effort));
  });
}

TEST_CASE("every instruction set writes the same bytes, and reads them") {
  const std::vector<int64_t> targets = hwy::SupportedAndGeneratedTargets();
  ForManyColumns(100, [&](Type type, const Column& column, Effort effort) {
    const std::string block = Encoded(type, column, effort);
    for (const int64_t target : targets) {
      INFO(std::string(hwy::TargetName(target)));
      const ForcedTarget forced(target);
      REQUIRE(Encoded(type, column, effort) == block);
      REQUIRE(Decoded(type, block, column.size()) == column);
    }
  });
}

TEST_CASE("every instruction set reads integers as the nearest floats") {
  const std::vector<int64_t> targets = hwy::SupportedAndGeneratedTargets();
  ForManyColumns(30, [&](Type type, const Column& column, Effort effort) {
    if (type != Type::kIntegers) return;
    const std::vector<double> nearest(column.begin(), column.end());
    for (const int64_t target : targets) {
      const ForcedTarget forced(target);
      std::vector<double> floats(column.size());
      REQUIRE(DecodeIntegersAsFloats(Encoded(type, column, effort), floats));
      REQUIRE(FloatColumn(floats) == FloatColumn(nearest));
    }
  });
}

TEST_CASE("a block that is cut short or too long is refused") {
  ForManyColumns(12, [](Type type, const Column& column, Effort effort) {
    const std::string block = Encoded(type, column, effort);
    for (size_t size = 0; size < block.size(); size += 1 + (block.size() - size) / 16) {
      REQUIRE_FALSE(Decoded(type, block.substr(0, size), column.size()));
    }
    REQUIRE_FALSE(Decoded(type, block + '\0', column.size()));
  });
}

// Without a checksum a damaged block may well decode. What it gives must then follow from its bytes
// alone, and not from what the output or the decoder's scratch space held.
void CheckDecodesSafely(Type type, std::string_view block, size_t count) {
  const std::optional<Column> first = Decoded(type, block, count);
  Column second(count, -1);
  REQUIRE(Decode(type, block, second) == first.has_value());
  if (first) REQUIRE(*first == second);
}

TEST_CASE("damaged blocks are decoded safely") {
  Random random(1);
  ForManyColumns(16, [&](Type type, const Column& column, Effort effort) {
    const std::string block = Encoded(type, column, effort);
    for (int round = 0; round < 40; ++round) {
      std::string damaged = block;
      // Most of the structure lies in the first bytes.
      const size_t reach = std::min(block.size(), size_t{2} << random.Below(13));
      for (int64_t hits = 1 + random.Below(3); hits > 0; --hits) {
        const int64_t flips = random.OneIn(2) ? 1 << random.Below(8) : random.Below(256);
        damaged[random.Below(reach)] ^= static_cast<char>(flips);
      }
      const size_t count = random.OneIn(4) ? 1 + random.Below(kMaxBlockValues) : column.size();
      CheckDecodesSafely(type, damaged, count);
    }
  });
}

TEST_CASE("any bytes after any tag are decoded safely") {
  Random random(2);
  for (int tag = 0; tag < 256; ++tag) {
    for (int round = 0; round < 40; ++round) {
      INFO("tag ", tag, ", round ", round);
      std::string block(size_t{1} << random.Below(round == 0 ? 16 : 8), '\xff');
      const int64_t limit = random.OneIn(2) ? 4 : 256;
      if (round > 1) std::ranges::generate(block, [&] { return random.Below(limit); });
      block[0] = static_cast<char>(tag);
      const size_t count = round % 2 == 0 ? kMaxBlockValues : 1 + random.Below(20);
      for (const Type type : {Type::kTimestamps, Type::kFloats})
        CheckDecodesSafely(type, block, count);
    }
  }
}

}  // namespace
}  // namespace varve::compression
