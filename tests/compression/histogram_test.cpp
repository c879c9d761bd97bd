#include <absl/strings/escaping.h>
#include <doctest/doctest.h>

#include <bit>
#include <optional>

#include "compression/histogram_codec.h"
#include "tests/compression/columns.h"
#include "tests/compression/text_pool.h"

namespace varve::compression {
namespace {

using Packed = std::vector<std::string>;

std::string Pack(const HistogramLayout& layout, const std::vector<int64_t>& figures) {
  Bytes packed;
  PackHistogram(layout, figures, packed);
  return std::string(packed.view());
}

std::string Encoded(const Packed& histograms, Effort effort) {
  const TextPool pool(histograms);
  Bytes block;
  EncodeHistograms(pool.refs, pool.bytes, effort, block);
  return std::string(block.view());
}

std::optional<Packed> Decoded(std::string_view block, size_t count, size_t first = 0) {
  const std::vector<char> exact(block.begin(), block.end());
  std::vector<TextRef> refs(count - first);
  Bytes pool;
  if (!DecodeHistograms({exact.data(), exact.size()}, count, first, refs, pool)) return {};
  Packed histograms;
  for (const TextRef ref : refs) histograms.emplace_back(ref.In(pool.view()));
  return histograms;
}

HistogramLayout RandomLayout(Random& random) {
  HistogramLayout layout{.has_floats = random.OneIn(3),
                         .hint = static_cast<ResetHint>(random.Below(4)),
                         .schema = static_cast<int32_t>(random.Below(3))};
  const bool custom = random.OneIn(4);
  if (custom) {
    layout.schema = HistogramLayout::kCustomSchema;
    for (int bound = 0; bound < 20; ++bound) layout.bounds.push_back(bound * 0.1);
  }
  for (int32_t index = custom ? 0 : -20; index <= 20; ++index) {
    if (random.OneIn(2)) layout.keys.push_back(HistogramLayout::KeyOf(index, false));
    if (!custom && random.OneIn(8)) layout.keys.push_back(HistogramLayout::KeyOf(index, true));
  }
  std::ranges::sort(layout.keys);
  return layout;
}

TEST_CASE("any run of histograms comes back bit for bit, from any of them on") {
  Random random(1);
  for (int round = 0; round < 60; ++round) {
    Packed histograms(1 + random.Below(size_t{1} << random.Below(11)));
    HistogramLayout layout = RandomLayout(random);
    for (std::string& one : histograms) {
      if (random.OneIn(20)) layout = RandomLayout(random);
      std::vector<int64_t> figures(kFirstBucketFigure + layout.keys.size());
      for (int64_t& figure : figures) figure = random.Word() >> (round % 2 * 56);
      one = Pack(layout, figures);
    }
    const std::string block = Encoded(histograms, round % 3 == 0 ? Effort::kFast : Effort::kBest);
    const size_t first = random.Below(histograms.size());
    REQUIRE(Decoded(block, histograms.size()) == histograms);
    REQUIRE(Decoded(block, histograms.size(), first) ==
            Packed(histograms.begin() + std::ptrdiff_t(first), histograms.end()));
    REQUIRE_FALSE(Decoded(block.substr(0, random.Below(block.size())), histograms.size()));
  }
}

TEST_CASE("buckets that count a few events a step take under half a byte each") {
  Random random(2);
  HistogramLayout layout{.has_floats = false};
  for (int32_t index = 0; index < 40; ++index) {
    layout.keys.push_back(HistogramLayout::KeyOf(index, false));
  }
  std::vector<int64_t> figures(kFirstBucketFigure + layout.keys.size(), 1'000'000);
  Packed histograms(1024);
  for (std::string& one : histograms) {
    for (int64_t& count : std::span(figures).subspan(kCountFigure)) count += random.Below(8);
    one = Pack(layout, figures);
  }
  CHECK(Encoded(histograms, Effort::kBest).size() < histograms.size() * figures.size() / 2);
}

// If this fails, old data no longer opens.
TEST_CASE("the bytes of a histogram and of a block are fixed") {
  const HistogramLayout layout{.has_floats = false,
                               .hint = ResetHint::kGauge,
                               .schema = -1,
                               .zero_threshold = 0.5,
                               .keys = {HistogramLayout::KeyOf(1, false)}};
  const auto sum = std::bit_cast<int64_t>(2.0);
  const Packed histograms = {Pack(layout, {sum, 3, 1, 2}), Pack(layout, {sum, 7, 1, 6})};
  CHECK(absl::BytesToHexString(histograms[0]) ==
        "10"                // The layout's size.
        "0601"              // Its flags and schema.
        "000000000000e03f"  // The zero threshold.
        "00"                // No bounds.
        "8280800201"        // A run of one bucket.
        "0000000000000040030000000000000001000000000000000200000000000000");
  CHECK(absl::BytesToHexString(Encoded(histograms, Effort::kFast)) ==
        "1201c10601000000000000e03f008280800201"  // One layout.
        "01b3"                                    // The sums.
        "03020212"                                // The first count, zero count and bucket.
        "0403000401");                            // Their changes.
}

}  // namespace
}  // namespace varve::compression
