// Native histograms as bytes: one at a time, which is "packed", or a block of them as columns.

#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "compression/block.h"

namespace varve::compression {

// Senders stay below a few hundred, and the finest schema spans twelve powers of ten with this
// many.
inline constexpr size_t kMaxHistogramBuckets = 10'000;

// What a sender says of a histogram and the one before. Stored on disk: never renumber.
enum class ResetHint : uint8_t { kUnknown, kReset, kNoReset, kGauge };

// Which buckets a histogram has. In an exponential schema, positive bucket i ends at
// 2^(i / 2^schema), and negative ones mirror that. In the custom one it ends at bounds[i], or past
// the last of those at infinity.
struct HistogramLayout {
  static constexpr int32_t kCoarsestSchema = -4;
  static constexpr int32_t kFinestSchema = 8;
  static constexpr int32_t kCustomSchema = -53;
  // No double lies in a bucket beyond this index, either way.
  static constexpr int32_t kMaxIndex = 1 << 20;

  // A key names a bucket by its side and index. Keys rise with the values that buckets hold.
  static int32_t KeyOf(int32_t index, bool negative) {
    return negative ? -(index + 2 * kMaxIndex) : index + 2 * kMaxIndex;
  }
  static int32_t IndexOf(int32_t key) { return (key < 0 ? -key : key) - 2 * kMaxIndex; }

  bool is_custom() const { return schema == kCustomSchema; }
  // Why no histogram can have this layout. Empty if one can.
  std::string_view Flaw() const;

  bool has_floats = true;  // Otherwise its counts are unsigned integers.
  ResetHint hint = ResetHint::kUnknown;
  int32_t schema = 0;
  double zero_threshold = 0;
  std::vector<double> bounds;
  std::vector<int32_t> keys;  // Rising.
};

// The order of a histogram's 64-bit figures. The sum is always a float.
enum HistogramFigure : uint8_t { kSumFigure, kCountFigure, kZeroFigure, kFirstBucketFigure };

// Requires: `layout` has no flaw, and there is a figure for each of its keys.
void PackHistogram(const HistogramLayout& layout, std::span<const int64_t> figures, Bytes& out);

// Reads packed histograms, fastest where one has the layout of the one before.
class HistogramUnpacker {
 public:
  // False if it is malformed.
  [[nodiscard]] bool Read(std::string_view packed);

  // Of the last one read.
  const HistogramLayout& layout() const { return layout_; }
  std::span<const int64_t> figures() const { return figures_; }

 private:
  Bytes layout_bytes_;
  HistogramLayout layout_;
  Buffer<int64_t> figures_;
};

// As the codecs of block.h, for values that are packed histograms.
void EncodeHistograms(std::span<const TextRef> values, std::string_view pool, Effort effort,
                      Bytes& out);
// Fills in `out`, which is for the values from `first` on of the `count` that the block has.
[[nodiscard]] bool DecodeHistograms(std::string_view block, size_t count, size_t first,
                                    std::span<TextRef> out, Bytes& pool);

}  // namespace varve::compression
