#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <span>
#include <string_view>

#include "engine/base/time.h"
#include "engine/model/bucket.h"

namespace varve::engine {

// Stored on disk: never renumber.
enum class ValueType : uint8_t { kFloat, kInteger, kUnsigned, kBoolean, kString, kHistogram };
inline constexpr size_t kValueTypeCount = 6;

// Whether a value of the type lies in a text pool. A histogram does so packed.
inline bool IsPooled(ValueType type) { return type >= ValueType::kString; }

// One value of any type: a float's bits, an integer, 0 or 1, or a place in the text pool that goes
// with it.
using Word = int64_t;

// Prometheus's staleness marker: a NaN that only its payload tells from others.
inline constexpr Word kStaleMarker = 0x7ff0000000000002;

inline bool IsStaleMarker(double value) { return std::bit_cast<Word>(value) == kStaleMarker; }

// A string's word holds its offset in the low half and its size in the high half.
inline Word TextWord(size_t offset, size_t size) { return static_cast<Word>(size << 32 | offset); }
inline std::string_view TextOf(Word word, std::string_view pool) {
  return pool.substr(static_cast<uint32_t>(word), static_cast<uint64_t>(word) >> 32);
}

// Among numbers, a histogram is a signalling NaN that starts with these 16 bits and ends with its
// address. So it passes through all that only moves values. See histogram.h.
inline constexpr uint64_t kHistogramMark = 0x7ff4;

inline bool IsHistogram(double value) {
  return std::bit_cast<uint64_t>(value) >> 48 == kHistogramMark;
}
// A stored float that could pass for one, if only after a change of sign, reads as a plain NaN.
inline double Disarmed(double stored) { return IsHistogram(std::fabs(stored)) ? NAN : stored; }

// A value as PromQL sees it, but for a histogram, which reads as 1 like a string.
inline double AsNumber(ValueType type, Word word) {
  switch (type) {
    case ValueType::kFloat:
      return Disarmed(std::bit_cast<double>(word));
    case ValueType::kUnsigned:
      return static_cast<double>(static_cast<uint64_t>(word));
    case ValueType::kString:
    case ValueType::kHistogram:
      return 1;
    default:
      return static_cast<double>(word);
  }
}

// Samples as they were written, in strictly rising time. Borrowed.
struct TypedSamples {
  std::span<const Timestamp> times;
  std::span<const ValueType> types;
  std::span<const Word> words;
  std::string_view text_pool;
  // What tiers hold of the series, in rising time. Samples may lie among them, and inside them.
  std::span<const Bucket> buckets;
  // For each sample, the `every` of the aggregate whose step it is, or 0. Empty if all are 0.
  std::span<const int64_t> step_lengths_ns;

  size_t size() const { return times.size(); }
  std::string_view text(size_t index) const { return TextOf(words[index], text_pool); }
};

// Samples as numbers, staleness markers and histograms included, in strictly rising time. Borrowed.
struct NumericSamples {
  std::span<const Timestamp> times;
  std::span<const double> values;
  // Two reads of one reader that give the same stamp give the same times, so what was worked out
  // from the times alone still holds. Never 0.
  uint64_t times_stamp = 0;
  // False if the values are known to hold no NaN, and so no staleness marker.
  bool may_hold_nan = true;

  // In rising time. Each one's first and last sample, or its only one, are among `times` and
  // `values`, with no other between them. The spans of those that have a width do not overlap.
  std::span<const Bucket> buckets;
  // How many late samples are missing here, because a bucket may have counted them already.
  size_t left_out = 0;

  size_t size() const { return times.size(); }
};

}  // namespace varve::engine
