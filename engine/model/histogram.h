// Native histograms as PromQL sees them, with floats for counts.

#pragma once

#include <deque>
#include <memory>
#include <vector>

#include "compression/histogram_codec.h"
#include "engine/model/value.h"

namespace varve::engine {

using compression::HistogramLayout;
using compression::ResetHint;

struct Histogram : HistogramLayout {
  // A bucket that is not empty.
  struct Bin {
    // Whether it holds values that equal its bounds.
    bool has_lower() const { return key <= 0 || lower == -HUGE_VAL; }
    bool has_upper() const { return key >= 0; }

    double lower;
    double upper;
    double count;
    int32_t key;  // 0 for the zero bucket.
  };

  double sum() const { return figures[compression::kSumFigure]; }
  double count() const { return figures[compression::kCountFigure]; }
  double zero_count() const { return figures[compression::kZeroFigure]; }
  // For each key.
  std::span<double> counts() { return std::span(figures).subspan(compression::kFirstBucketFigure); }
  std::span<const double> counts() const {
    return std::span(figures).subspan(compression::kFirstBucketFigure);
  }

  // The size of the values at which an exponential bucket ends.
  double EdgeOf(int32_t index) const;
  // Replaces `bins`, in rising order. None reaches into the zero bucket.
  void ListBins(std::vector<Bin>& bins) const;

  void Pack(Bytes& out) const;
  size_t memory_bytes() const;

  std::vector<double> figures = {0, 0, 0};  // By HistogramFigure.
};

// `histogram` must outlive all use of the number, and stay where it is.
inline double AsNumber(const Histogram& histogram) {
  return std::bit_cast<double>(kHistogramMark << 48 | std::bit_cast<uintptr_t>(&histogram));
}
// Requires: IsHistogram(number).
inline const Histogram& HistogramOf(double number) {
  return *std::bit_cast<const Histogram*>(std::bit_cast<uintptr_t>(number) << 16 >> 16);
}

// The type and word that store a number. A histogram is appended to the pool.
std::pair<ValueType, Word> ToStored(double number, Bytes& text_pool);
// Whether two numbers would be stored alike.
bool AreIdentical(double a, double b);

// Owns histograms until it is cleared, and then uses their memory again. For one thread.
class HistogramStore {
 public:
  Histogram& Add(const Histogram& histogram);
  // The same number, or for a histogram that of a copy here.
  double Keep(double number) {
    return IsHistogram(number) ? AsNumber(Add(HistogramOf(number))) : number;
  }
  // As AsNumber, but a histogram is unpacked. Requires: it is well formed.
  double NumberOf(ValueType type, Word word, std::string_view text_pool) {
    return type == ValueType::kHistogram ? Unpack(TextOf(word, text_pool)) : AsNumber(type, word);
  }
  double Unpack(std::string_view packed);

  void Clear() { used_ = used_bytes_ = 0; }
  size_t used_bytes() const { return used_bytes_; }

 private:
  struct Room {
    std::deque<Histogram> histograms;
    compression::HistogramUnpacker unpacker;
  };

  Histogram& Next();

  std::unique_ptr<Room> room_;  // Made on first use, so that readers of floats pay nothing.
  size_t used_ = 0;
  size_t used_bytes_ = 0;
};

}  // namespace varve::engine
