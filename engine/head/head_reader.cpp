#include "engine/head/head_reader.h"

#include <algorithm>

#include "engine/read/interleaving.h"

namespace varve::engine {

// A row's pages are a chain, each link of which would miss the processor's cache. So the chains of
// the next rows are followed ahead, a link at every other call, which gives each time to arrive.
void HeadReader::Prefetch(const Part& part) {
  if (part.times == std::exchange(prefetched_row_, part.times)) return;
  const size_t turn = prefetch_count_++;
  for (size_t i = turn % 2; i < chains_.size(); i += 2) Advance(chains_[i]);
  const Page* newest = &head_.PageOf(part.times);
  __builtin_prefetch(newest);
  chains_[turn % chains_.size()] = {newest, nullptr, static_cast<uint32_t>(part.values >> 32)};
}

inline void HeadReader::Advance(Chain& chain) const {
  const Page* page = std::exchange(chain.next, nullptr);
  if (page == nullptr || page->memory == nullptr) return;
  if (chain.newer && chain.newer->rising && chain.newer->times()[0] <= loaded_range_.first) return;
  __builtin_prefetch(page->memory);
  __builtin_prefetch(&page->times().back());
  __builtin_prefetch(page->column(chain.column).data());
  chain = {&page->previous(), page, chain.column};
}

Result<PartReader::Times> HeadReader::Seek(const Part& part, TimeRange range, size_t max_samples) {
  const Page* newest = head_.NewestPage(part.times);
  if (newest != loaded_page_ || range != loaded_range_) {
    row_.Load(*newest, range);
    loaded_page_ = newest;
    loaded_range_ = range;
    times_page_ = nullptr;
  }
  cells_ = row_.CellsOf(static_cast<uint32_t>(part.values));
  size_t count = 0;
  for (const RowColumns::Cell& cell : cells_) count += cell.page->count;
  // A narrower range would not help with a row that is out of order, and a head's size is bounded.
  if (count > max_samples && newest->rising) return TooManySamples();

  const bool changed = times_page_ != newest && GatherTimes(count);
  times_page_ = newest->one_shape ? newest : nullptr;
  return Times{times_, newest->rising, changed};
}

bool HeadReader::GatherTimes(size_t count) {
  const bool changed = count != times_.size();
  times_.resize(count);
  Timestamp* held = times_.data();
  Timestamp difference = 0;
  for (const RowColumns::Cell& cell : cells_) {
    for (const Timestamp time : cell.page->times()) {
      if (!changed) difference |= *held ^ time;
      *held++ = time;
    }
  }
  return changed || difference != 0;
}

Result<bool> HeadReader::ReadNumbers(double* values) {
  bool may_hold_nan = false;
  histograms_.Clear();
  for (const auto& [page, column, type] : cells_) {
    if (type == ValueType::kHistogram) [[unlikely]] {
      may_hold_nan = true;
      for (Word word : page->column(column)) *values++ = histograms_.Unpack(Page::TextOf(word));
      continue;
    }
    may_hold_nan |= type == ValueType::kFloat;
    values = std::ranges::transform(page->column(column), values, [type = type](Word word) {
               return AsNumber(type, word);
             }).out;
  }
  return may_hold_nan;
}

Status HeadReader::ReadTyped(ValueType* types, Word* words, Bytes& text_pool) {
  for (const auto& [page, column, type] : cells_) {
    types = std::fill_n(types, page->count, type);
    if (!IsPooled(type)) {
      words = std::ranges::copy(page->column(column), words).out;
      continue;
    }
    for (const Word word : page->column(column)) {
      const std::string_view text = Page::TextOf(word);
      *words++ = TextWord(text_pool.size(), text.size());
      text_pool.Append(text);
    }
  }
  return {};
}

Result<TimeRange> HeadReader::ExtentIn(const Part& part, TimeRange range) {
  VARVE_ASSIGN(const Times found, Seek(part, range, SIZE_MAX));
  TimeRange extent = TimeRange::Empty();
  for (const Timestamp time : found.times) {
    if (range.Contains(time)) extent.Include({time, time});
  }
  return extent;
}

Result<bool> HeadReader::Skim(const Part& part, TimeRange range, const WindowGrid&,
                              size_t max_samples, Interleaving& out) {
  VARVE_ASSIGN(const Times found, Seek(part, range, max_samples));
  if (found.times.empty()) return true;
  if (!found.rising || !out.Precedes(found.times.front())) return false;
  VARVE_TRY(ReadNumbers(out.AddTimes(found.times).data()).status());
  return true;
}

}  // namespace varve::engine
