// An input is a kind of column, a count of values and a block. Every instruction set decodes it
// alike or refuses it alike, and what it decodes to comes back from the encoders bit for bit. So do
// the block's own bytes, taken as values.

#include <hwy/targets.h>

#include <algorithm>

#include "compression/kernels.h"
#include "compression/wire.h"
#include "tests/compression/columns.h"
#include "tests/fuzz/fuzz.h"

namespace varve::fuzz {
namespace {

using namespace compression;

constexpr std::array kEfforts = {Effort::kFast, Effort::kBest};
// The kinds before it are the numeric Types.
constexpr uint8_t kStrings = static_cast<uint8_t>(Type::kBooleans) + 1;

const std::vector<const Kernels*>& AllKernels() {
  static const auto all = [] {
    std::vector<const Kernels*> kernels;
    for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
      hwy::SetSupportedTargetsForTest(target);
      kernels.push_back(DispatchKernels());
    }
    return kernels;
  }();
  return all;
}

std::string InputOf(uint8_t kind, size_t count, std::string_view block) {
  Bytes input;
  PutFixed(kind, input);
  PutFixed(static_cast<uint16_t>(count - 1), input);
  input.Append(block);
  return std::string(input.view());
}

void RoundTrip(Type type, const Column& column) {
  for (const Effort effort : kEfforts) {
    const std::string block = Encoded(type, column, effort);
    REQUIRE(block.size() <= column.size() * sizeof(int64_t) + 3);
    REQUIRE(Decoded(type, block, column.size()) == column);
  }
}

void TestNumbers(Type type, std::string_view block, size_t count) {
  const std::optional<Column> column = Decoded(type, block, count);
  for (const Kernels* kernels : AllKernels()) {
    ActiveKernels() = kernels;
    REQUIRE(Decoded(type, block, count) == column);
    if (type != Type::kIntegers) continue;
    std::vector<double> floats(count);
    REQUIRE(DecodeIntegersAsFloats(block, floats) == column.has_value());
    if (column) REQUIRE(floats == std::vector<double>(column->begin(), column->end()));
  }
  ActiveKernels() = AllKernels()[count % AllKernels().size()];
  if (column) RoundTrip(type, *column);

  Column words(std::min(block.size() / sizeof(int64_t), kMaxBlockValues));
  if (words.empty() || type == Type::kBooleans) return;
  std::memcpy(words.data(), block.data(), words.size() * sizeof(int64_t));
  RoundTrip(type, words);
}

void TestStrings(std::string_view block, size_t count) {
  std::vector<TextRef> texts(count);
  Bytes pool;
  if (!DecodeStrings(block, texts, pool) || pool.size() > (16 << 10)) return;
  for (const TextRef& text : texts) REQUIRE(size_t{text.offset} + text.size <= pool.size());
  for (const Effort effort : kEfforts) {
    Bytes encoded;
    EncodeStrings(texts, pool.view(), effort, encoded);
    std::vector<TextRef> decoded(count);
    Bytes decoded_pool;
    REQUIRE(DecodeStrings(encoded.view(), decoded, decoded_pool));
    REQUIRE(std::ranges::equal(texts, decoded, [&](TextRef a, TextRef b) {
      return a.In(pool.view()) == b.In(decoded_pool.view());
    }));
  }
}

}  // namespace

std::vector<std::string> Seeds() {
  std::vector<std::string> seeds;
  Random random(1);
  for (const Effort effort : kEfforts) {
    for (const Shape& shape : AllShapes()) {
      for (const size_t count : {9, 300}) {
        const std::string block = Encoded(shape.type, shape.make(random, count), effort);
        seeds.push_back(InputOf(static_cast<uint8_t>(shape.type), count, block));
      }
    }
    const std::array<TextRef, 4> texts = {{{0, 90}, {0, 0}, {88, 6}, {0, 90}}};
    Bytes block;
    EncodeStrings(texts, std::string(90, 'a') + "text", effort, block);
    seeds.push_back(InputOf(kStrings, texts.size(), block.view()));
  }
  return seeds;
}

void TestOne(std::string_view input) {
  WireReader reader(input);
  const uint8_t kind = reader.Fixed<uint8_t>() % (kStrings + 1);
  const size_t count = reader.Fixed<uint16_t>() % kMaxBlockValues + 1;
  if (kind == kStrings) return TestStrings(reader.rest(), count);
  TestNumbers(static_cast<Type>(kind), reader.rest(), count);
}

}  // namespace varve::fuzz
