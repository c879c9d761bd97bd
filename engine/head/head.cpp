#include "engine/head/head.h"

#include <algorithm>

namespace varve::engine {
namespace {

// Pages start near a cache line, because a million rows may each get only a few points, and grow
// by half. The cap is odd so that a page's columns do not compete for one set of the cache.
constexpr size_t kFirstPageWords = 8;
constexpr size_t kMaxPagePoints = 127;

// How far ahead of a write its page is fetched. With many rows, each write would miss the cache.
constexpr size_t kPrefetchPoints = 8;

void PrefetchNextPoint(const Page& page, std::span<const Shape> shapes) {
  constexpr size_t kMaxColumns = 12;
  if (page.count == page.capacity) return;
  const size_t columns = std::min(shapes[page.shape].columns.size(), kMaxColumns);
  for (size_t column = 0; column <= columns; ++column) {
    __builtin_prefetch(page.memory + Page::kLinkWords + page.count + column * page.capacity, 1);
  }
}

}  // namespace

Head::Head() { state_.arena = std::make_shared<Arena>(); }

void Head::Apply(std::shared_ptr<const TableView> table, const Entries& entries) {
  view_.reset();
  state_.table = std::move(table);
  const size_t blocks = state_.table->row_count() / HeadView::kRowsPerBlock + 1;
  state_.newest_pages.resize(blocks);
  own_blocks_.resize(blocks);

  const std::span<const Shape> shapes = state_.table->shapes.span();
  const Word* words = entries.words.data();
  TimeRange time_range = state_.time_range;
  for (size_t i = 0; i < entries.size(); ++i) {
    if (i + kPrefetchPoints < entries.size()) {
      PrefetchNextPoint(WritablePage(entries.rows[i + kPrefetchPoints]), shapes);
    }
    const Timestamp time = entries.times[i];
    const auto shape_number = static_cast<uint32_t>(entries.shapes[i]);
    const Shape& shape = shapes[shape_number];
    const size_t columns = shape.columns.size();
    Page& page = WritablePage(entries.rows[i]);

    const bool rising = page.rising && (page.count == 0 || page.times().back() < time);
    if (page.count == page.capacity || page.shape != shape_number) {
      if (page.memory == nullptr) state_.latest_start = std::max(state_.latest_start, time);
      StartPage(page, shape_number, columns);
    }
    page.rising = rising;
    const size_t stride = page.capacity;
    Word* slot = page.memory + Page::kLinkWords + page.count++;
    *slot = time;
    for (size_t column = 0; column < columns; ++column) slot[(column + 1) * stride] = words[column];
    for (size_t column = 0; shape.has_pooled && column < columns; ++column) {
      if (!IsPooled(shape.columns[column].type)) continue;
      slot[(column + 1) * stride] = StoreText(TextOf(words[column], entries.text_pool));
    }
    words += columns;
    time_range.Include({time, time});
  }
  state_.time_range = time_range;
  state_.samples += entries.words.size();
}

std::shared_ptr<const HeadView> Head::View() {
  if (!view_) {
    view_ = std::make_shared<const HeadView>(state_);
    std::ranges::fill(own_blocks_, nullptr);
  }
  return view_;
}

ClosedHead Head::Close(uint64_t segment) {
  ClosedHead closed{View(), memory_bytes(), segment};
  *this = Head();
  return closed;
}

size_t Head::memory_bytes() const {
  return state_.arena->used_bytes() + blocks_in_use_ * sizeof(HeadView::Block);
}

inline Page& Head::WritablePage(uint32_t row) {
  Page*& own = own_blocks_[row / HeadView::kRowsPerBlock];
  if (own == nullptr) [[unlikely]] {
    std::shared_ptr<HeadView::Block>& block = state_.newest_pages[row / HeadView::kRowsPerBlock];
    blocks_in_use_ += block == nullptr;
    block = std::make_shared<HeadView::Block>(block ? *block : HeadView::Block());
    own = block->data();
  }
  return own[row % HeadView::kRowsPerBlock];
}

void Head::StartPage(Page& page, uint32_t shape, size_t columns) {
  const bool first = page.memory == nullptr;
  const bool same_shape = !first && page.shape == shape;
  size_t capacity = 1;  // A row whose shape changes may change it with every point.
  if (first) {
    capacity = std::max<size_t>(1, kFirstPageWords / (columns + 1));
    ++state_.active_rows;
    state_.series += columns;
  } else if (same_shape) {
    capacity = std::min<size_t>(kMaxPagePoints, page.capacity + (page.capacity + 1) / 2);
  }
  Word* memory = state_.arena->Allocate<Word>(Page::kLinkWords + capacity * (columns + 1));
  std::construct_at(reinterpret_cast<Page*>(memory), page);
  page = {.memory = memory,
          .shape = shape,
          .capacity = static_cast<uint8_t>(capacity),
          .one_shape = page.one_shape && (first || same_shape)};
}

Word Head::StoreText(std::string_view text) {
  char* stored = state_.arena->Allocate<char>(sizeof(Word) + text.size());
  std::construct_at(reinterpret_cast<Word*>(stored), text.size());
  std::ranges::copy(text, stored + sizeof(Word));
  return std::bit_cast<Word>(stored);
}

}  // namespace varve::engine
