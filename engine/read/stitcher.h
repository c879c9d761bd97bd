#pragma once

#include <memory>
#include <span>
#include <vector>

#include "engine/read/source.h"

namespace varve::engine {

// Joins the parts of a series into one run of rising times. This is where the rule lives that, of
// two samples at one time, the one written last wins. For one thread; what a read returns is valid
// until the next.
class Stitcher {
 public:
  Stitcher(const Sources& sources, size_t max_samples);

  // `parts` are in the order of their sources, one at most from each.
  Result<NumericSamples> ReadNumbers(std::span<const Part> parts, TimeRange range);
  Result<TypedSamples> ReadTyped(std::span<const Part> parts, TimeRange range);

  // Changes whenever a read may have given other times than the one before.
  uint64_t times_stamp() const { return times_stamp_; }

 private:
  struct Piece {
    PartReader* reader;
    PartReader::Times found;
  };

  Status Seek(std::span<const Part> parts, TimeRange range);
  void ArrangeTimes();
  void FindOrder(std::span<const Timestamp> times);
  template <typename T>
  std::span<const T> Arrange(const Buffer<T>& decoded, Buffer<T>& scratch) const;

  const Sources& sources_;
  const size_t max_samples_;
  std::vector<std::unique_ptr<PartReader>> readers_;

  // How the pieces' samples, laid end to end, become the result. Neighbouring series mostly share
  // their times, so this is worked out again only when those change.
  std::vector<Piece> pieces_;
  TimeRange range_;
  size_t decoded_count_ = 0;
  Buffer<uint32_t> order_;  // Which to keep, in rising time. Empty if they already rise.
  size_t first_kept_ = 0;
  std::span<const Timestamp> times_;
  uint64_t times_stamp_ = 1;

  Buffer<Timestamp> joined_times_, ordered_times_;
  Buffer<double> numbers_, ordered_numbers_;
  Buffer<ValueType> types_, ordered_types_;
  Buffer<Word> words_, ordered_words_;
  Bytes text_pool_;
};

}  // namespace varve::engine
