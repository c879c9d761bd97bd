#include "engine/read/lane.h"

#include <algorithm>
#include <numeric>

#include "compression/block.h"

namespace varve::engine {
namespace {

// The least range that holds all that is kept of `range`.
TimeRange Narrowed(TimeRange range, const TimeRanges* kept) {
  if (kept == nullptr) return range;
  const std::span<const TimeRange> within = kept->Overlapping(range);
  return within.empty() ? TimeRange::Empty()
                        : range.Within({within.front().first, within.back().last});
}

}  // namespace

Lane::Lane(const Sources& sources, bool of_buckets, size_t max_samples)
    : of_buckets_(of_buckets), max_samples_(std::min<size_t>(max_samples, UINT32_MAX)) {
  inputs_.reserve(sources.size());
  for (const auto& source : sources) inputs_.push_back({*source, source->time_range()});
}

Status Lane::Seek(std::span<const Part> parts, TimeRange range, bool limited) {
  const size_t max_samples = limited ? max_samples_ : UINT32_MAX;
  bool changed = range != std::exchange(range_, range);
  size_t count = 0;
  decoded_count_ = 0;
  for (const Part& part : parts) {
    const TimeRange wanted = Narrowed(range, part.kept);
    if (part.holds_buckets != of_buckets_ || wanted.Within(inputs_[part.source].times).empty())
      continue;
    PartReader& reader = ReaderOf(part);
    const Result<PartReader::Times> found =
        reader.Seek(part, wanted, max_samples - std::min(max_samples, decoded_count_));
    if (!found.ok()) {
      range_ = TimeRange::Empty();
      return found.status();
    }
    if (count == pieces_.size()) pieces_.emplace_back();
    Piece& piece = pieces_[count++];
    changed |= found->changed || piece.reader != &reader || piece.kept != part.kept;
    piece = {&reader, part.kept, *found};
    decoded_count_ += found->times.size();
  }
  changed |= count != pieces_.size();
  pieces_.resize(count);
  if (changed) ArrangeTimes();
  return {};
}

Result<NumericSamples> Lane::ReadNumbers() {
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

Result<TypedSamples> Lane::ReadTyped() {
  if (times_.empty()) return TypedSamples{};
  types_.resize(decoded_count_);
  words_.resize(decoded_count_);
  text_pool_.clear();
  size_t filled = 0;
  for (const Piece& piece : pieces_) {
    VARVE_TRY(piece.reader->ReadTyped(types_.data() + filled, words_.data() + filled, text_pool_));
    filled += piece.found.times.size();
    // Text counts against the limit as the samples that would fill the same memory, for as long as
    // a narrower range would decode less of it.
    if (text_pool_.size() / (sizeof(Timestamp) + sizeof(Word)) > max_samples_ &&
        times_.size() > compression::kMaxBlockValues) {
      return TooManySamples();
    }
  }
  return TypedSamples{times_, Arrange(types_, ordered_types_), Arrange(words_, ordered_words_),
                      text_pool_.view()};
}

Result<std::span<const Bucket>> Lane::ReadBuckets() {
  if (times_.empty()) return std::span<const Bucket>();
  buckets_.clear();
  buckets_.reserve(decoded_count_);
  for (const Piece& piece : pieces_) {
    VARVE_TRY(piece.reader->ReadBuckets(buckets_.Extend(piece.found.times.size())));
  }
  return Arrange(buckets_, ordered_buckets_);
}

Result<bool> Lane::Skim(std::span<const Part> parts, TimeRange range, const WindowGrid& windows,
                        Interleaving& out) {
  range_ = TimeRange::Empty();  // The readers move.
  for (const Part& part : parts) {
    if (part.holds_buckets) continue;
    if (part.kept != nullptr) return false;
    VARVE_ASSIGN(const bool in_order, ReaderOf(part).Skim(part, range, windows, max_samples_, out));
    if (!in_order) return false;
  }
  return true;
}

void Lane::ArrangeTimes() {
  ++times_stamp_;
  std::span<const Timestamp> times;
  reordered_ = std::ranges::any_of(
      pieces_, [](const Piece& piece) { return !piece.found.rising || piece.kept != nullptr; });
  if (pieces_.size() == 1) {
    times = pieces_[0].found.times;
  } else {
    joined_times_.clear();
    for (const Piece& piece : pieces_) {
      if (piece.found.times.empty()) continue;
      reordered_ |= !joined_times_.empty() && joined_times_.back() >= piece.found.times.front();
      joined_times_.Append(piece.found.times);
    }
    times = joined_times_;
  }

  if (reordered_) {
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
void Lane::FindOrder(std::span<const Timestamp> times) {
  on_time_.resize(times.size());
  late_.clear();
  const uint32_t* next = on_time_.begin();
  uint32_t* on_time_end = on_time_.begin();
  uint32_t i = 0;
  for (const Piece& piece : pieces_) {
    for (const uint32_t end = i + piece.found.times.size(); i < end;) {
      if (piece.kept != nullptr && !piece.kept->Contains(times[i])) {
        ++i;
      } else if (on_time_end != next && times[i] <= times[on_time_end[-1]]) {
        late_.emplace_back(times[i], i);
        ++i;
      } else {
        const uint32_t count = piece.found.rising && piece.kept == nullptr ? end - i : 1;
        std::iota(on_time_end, on_time_end + count, i);
        on_time_end += count;
        i += count;
      }
    }
  }
  if (!std::ranges::is_sorted(late_)) std::ranges::sort(late_);

  constexpr ptrdiff_t kStride = 16;
  order_.resize(times.size());
  uint32_t* out = order_.begin();
  for (const auto& [time, index] : late_) {
    for (; on_time_end - next >= kStride && times[next[kStride - 1]] <= time; next += kStride) {
      out = std::copy_n(next, kStride, out);
    }
    while (next != on_time_end && times[*next] <= time) *out++ = *next++;
    // A late sample was written after any that is already in place for its time.
    if (out != order_.begin() && times[out[-1]] == time) --out;
    *out++ = index;
  }
  order_.resize(std::copy_n(next, on_time_end - next, out) - order_.begin());
}

template <typename T>
std::span<const T> Lane::Arrange(const Buffer<T>& decoded, Buffer<T>& scratch) const {
  const T* values = decoded.data();
  if (!reordered_) return {values + first_kept_, times_.size()};
  scratch.resize(times_.size());
  std::ranges::transform(std::span(order_).subspan(first_kept_, times_.size()), scratch.begin(),
                         [values](uint32_t i) { return values[i]; });
  return scratch;
}

}  // namespace varve::engine
