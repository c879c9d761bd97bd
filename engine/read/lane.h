#pragma once

#include <memory>
#include <span>
#include <vector>

#include "engine/read/source.h"

namespace varve::engine {

// Joins the parts of one kind that a series has, samples or buckets, into one run of rising times.
// This is where the rules live that, of two at one time, the one written last wins, and that what
// was erased is gone. For one thread; what a call returns is valid until the next Seek.
class Lane {
 public:
  // A lane passes over the parts of the other kind.
  Lane(const Sources& sources, bool of_buckets, size_t max_samples);

  void Prefetch(std::span<const Part> parts) {
    for (const Part& part : parts) {
      if (inputs_[part.source].times.Overlaps(range_)) ReaderOf(part).Prefetch(part);
    }
  }

  // `parts` are in the order of their sources. `limited` is whether `max_samples` holds.
  Status Seek(std::span<const Part> parts, TimeRange range, bool limited = true);
  std::span<const Timestamp> times() const { return times_; }
  // Changes whenever a Seek may have given other times than the one before. Never 0.
  uint64_t times_stamp() const { return times_stamp_; }

  Result<NumericSamples> ReadNumbers();
  Result<TypedSamples> ReadTyped();
  Result<std::span<const Bucket>> ReadBuckets();

  // Adds the samples to `out`, with summaries for the blocks that no window's edge falls in. False
  // if parts overlap it or each other, or some of one was erased: they then need a Seek.
  Result<bool> Skim(std::span<const Part> parts, TimeRange range, const WindowGrid& windows,
                    Interleaving& out);

 private:
  struct Piece {
    PartReader* reader;
    const TimeRanges* kept;
    PartReader::Times found;
  };

  struct Input {
    const Source& source;
    TimeRange times;
    std::unique_ptr<PartReader> reader;
  };

  PartReader& ReaderOf(const Part& part) {
    Input& input = inputs_[part.source];
    if (!input.reader) input.reader = input.source.NewReader();
    return *input.reader;
  }
  void ArrangeTimes();
  void FindOrder(std::span<const Timestamp> times);
  template <typename T>
  std::span<const T> Arrange(const Buffer<T>& decoded, Buffer<T>& scratch) const;

  const bool of_buckets_;
  const size_t max_samples_;
  std::vector<Input> inputs_;

  // How the pieces' samples, laid end to end, become the result. Neighbouring series mostly share
  // their times, so this is worked out again only when those change.
  std::vector<Piece> pieces_;
  TimeRange range_;
  size_t decoded_count_ = 0;
  bool reordered_ = false;
  Buffer<uint32_t> order_;  // If so, which to keep, in rising time.
  Buffer<uint32_t> on_time_;
  std::vector<std::pair<Timestamp, uint32_t>> late_;
  size_t first_kept_ = 0;
  std::span<const Timestamp> times_;
  uint64_t times_stamp_ = 1;

  Buffer<Timestamp> joined_times_, ordered_times_;
  Buffer<double> numbers_, ordered_numbers_;
  Buffer<ValueType> types_, ordered_types_;
  Buffer<Word> words_, ordered_words_;
  Buffer<Bucket> buckets_, ordered_buckets_;
  Bytes text_pool_;
};

}  // namespace varve::engine
