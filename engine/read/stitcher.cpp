#include "engine/read/stitcher.h"

#include <algorithm>

#include "compression/block.h"

namespace varve::engine {

Stitcher::Stitcher(const Sources& sources, size_t max_samples)
    : sources_(sources),
      max_samples_(std::min<size_t>(max_samples, UINT32_MAX)),
      readers_(sources.size()) {}

Result<NumericSamples> Stitcher::ReadNumbers(std::span<const Part> parts, TimeRange range) {
  VARVE_TRY(Seek(parts, range));
  if (times_.empty()) return NumericSamples{.times_stamp = times_stamp_, .may_hold_nan = false};
  numbers_.resize(decoded_count_);
  bool may_hold_nan = false;
  size_t filled = 0;
  for (const Piece& piece : pieces_) {
    VARVE_ASSIGN(const bool nan, piece.reader->ReadNumbers(numbers_.data() + filled));
    may_hold_nan |= nan;
    filled += piece.found.times.size();
  }
  return NumericSamples{times_, Arrange(numbers_, ordered_numbers_), times_stamp_, may_hold_nan};
}

Result<TypedSamples> Stitcher::ReadTyped(std::span<const Part> parts, TimeRange range) {
  VARVE_TRY(Seek(parts, range));
  if (times_.empty()) return TypedSamples{};
  types_.resize(decoded_count_);
  words_.resize(decoded_count_);
  text_pool_.clear();
  size_t filled = 0;
  for (const Piece& piece : pieces_) {
    VARVE_TRY(piece.reader->ReadTyped(types_.data() + filled, words_.data() + filled, text_pool_));
    filled += piece.found.times.size();
    // Text counts against the limit as the samples that would fill the same memory, for as
    // long as a narrower range would decode less of it.
    if (text_pool_.size() / (sizeof(Timestamp) + sizeof(Word)) > max_samples_ &&
        times_.size() > compression::kMaxBlockValues) {
      return TooManySamples();
    }
  }
  return TypedSamples{times_, Arrange(types_, ordered_types_), Arrange(words_, ordered_words_),
                      text_pool_.view()};
}

Status Stitcher::Seek(std::span<const Part> parts, TimeRange range) {
  bool changed = range != range_ || parts.size() != pieces_.size();
  range_ = range;
  pieces_.resize(parts.size());
  decoded_count_ = 0;
  for (size_t i = 0; i < parts.size(); ++i) {
    std::unique_ptr<PartReader>& reader = readers_[parts[i].source];
    if (!reader) reader = sources_[parts[i].source]->NewReader();
    const Result<PartReader::Times> found =
        reader->Seek(parts[i], range, max_samples_ - std::min(max_samples_, decoded_count_));
    if (!found.ok()) {
      pieces_.clear();
      return found.status();
    }
    changed |= found->changed || pieces_[i].reader != reader.get();
    pieces_[i] = {reader.get(), *found};
    decoded_count_ += found->times.size();
  }
  if (changed) ArrangeTimes();
  return {};
}

void Stitcher::ArrangeTimes() {
  ++times_stamp_;
  std::span<const Timestamp> times;
  bool rising = true;
  if (pieces_.size() == 1) {
    times = pieces_[0].found.times;
    rising = pieces_[0].found.rising;
  } else {
    joined_times_.clear();
    for (const Piece& piece : pieces_) {
      if (piece.found.times.empty()) continue;
      rising &= piece.found.rising &&
                (joined_times_.empty() || joined_times_.back() < piece.found.times.front());
      joined_times_.Append(piece.found.times);
    }
    times = joined_times_;
  }

  order_.clear();
  if (!rising) {
    FindOrder(times);
    ordered_times_.resize(order_.size());
    std::ranges::transform(order_, ordered_times_.begin(), [&](uint32_t i) { return times[i]; });
    times = ordered_times_;
  }
  const auto first = std::ranges::lower_bound(times, range_.first);
  first_kept_ = first - times.begin();
  times_ = {first, std::upper_bound(first, times.end(), range_.last)};
}

// Late samples are usually few. So take those that keep rising as they come, sort only the rest,
// and merge the two.
void Stitcher::FindOrder(std::span<const Timestamp> times) {
  Buffer<uint32_t> on_time;
  std::vector<std::pair<Timestamp, uint32_t>> late;
  on_time.reserve(times.size());
  for (uint32_t i = 0; i < times.size(); ++i) {
    if (on_time.empty() || times[on_time.back()] < times[i]) {
      on_time.push_back(i);
    } else {
      late.emplace_back(times[i], i);
    }
  }
  if (!std::ranges::is_sorted(late)) std::ranges::stable_sort(late);

  order_.reserve(times.size());
  const uint32_t* next = on_time.begin();
  for (const auto& [time, index] : late) {
    while (next != on_time.end() && times[*next] <= time) order_.push_back(*next++);
    // A late sample was written after any that is already in place for its time.
    if (!order_.empty() && times[order_.back()] == time) {
      order_.back() = index;
    } else {
      order_.push_back(index);
    }
  }
  order_.Append({next, std::as_const(on_time).end()});
}

template <typename T>
std::span<const T> Stitcher::Arrange(const Buffer<T>& decoded, Buffer<T>& scratch) const {
  const T* values = decoded.data();
  if (order_.empty()) return {values + first_kept_, times_.size()};
  scratch.resize(times_.size());
  std::ranges::transform(std::span(order_).subspan(first_kept_, times_.size()), scratch.begin(),
                         [values](uint32_t i) { return values[i]; });
  return scratch;
}

}  // namespace varve::engine
