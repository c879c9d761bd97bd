#pragma once

// One block of a series' values: a byte that gives their type, then what its codec wrote.

#include <span>
#include <string_view>

#include "compression/block.h"
#include "engine/model/histogram.h"

namespace varve::engine {

void EncodeValueBlock(std::span<const ValueType> types, std::span<const Word> words,
                      std::string_view text_pool, compression::Effort effort, Bytes& out);

// Where a reader of numbers keeps histograms, and which it wants. The others read as NaN.
struct HistogramTarget {
  HistogramStore& store;
  std::span<const Timestamp> times;  // Of the block. If there are none, all are wanted.
  TimeRange wanted;
};

// Both return false if the block is malformed. The first appends to `text_pool`.
[[nodiscard]] bool DecodeValueBlock(std::string_view block, std::span<ValueType> types,
                                    std::span<Word> words, Bytes& text_pool);
[[nodiscard]] bool DecodeValueBlockAsNumbers(std::string_view block, std::span<double> numbers,
                                             const HistogramTarget& histograms);

// Requires: the block is not empty.
bool MayHoldNan(std::string_view block);

}  // namespace varve::engine
