#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <vector>

#include "engine/base/arena.h"
#include "engine/head/table_view.h"

namespace varve::engine {

// A run of one row's points that share a shape, in the order written. Its memory holds the row's
// previous Page, then the times, then each column. A pooled value's word is the address of its
// size, which its text follows.
struct Page {
  Word* memory = nullptr;  // Null ends the chain.
  uint32_t shape = 0;
  uint8_t count = 0;
  uint8_t capacity = 0;
  // These two describe the row from its first page up to this one.
  bool rising = true;
  bool one_shape = true;

  static constexpr size_t kLinkWords = 2;

  const Page& previous() const { return *reinterpret_cast<const Page*>(memory); }
  std::span<const Timestamp> times() const { return {memory + kLinkWords, count}; }
  std::span<const Word> column(size_t index) const {
    return {memory + kLinkWords + (index + 1) * capacity, count};
  }
  static std::string_view TextOf(Word word) {
    const Word* size = std::bit_cast<const Word*>(word);
    return {reinterpret_cast<const char*>(size + 1), static_cast<size_t>(*size)};
  }
};
static_assert(sizeof(Page) == Page::kLinkWords * sizeof(Word));

// A head as it stood at one moment. Immutable, so it is read with no lock: a page's first `count`
// points never change, and each row's newest Page is copied before a write changes it.
struct HeadView {
  static constexpr size_t kRowsPerBlock = 256;
  using Block = std::array<Page, kRowsPerBlock>;

  std::shared_ptr<const TableView> table;
  std::vector<std::shared_ptr<Block>> newest_pages;  // A null block has no samples.
  std::shared_ptr<Arena> arena;
  TimeRange time_range = TimeRange::Empty();
  Timestamp latest_start = kMinTimestamp;  // Of the first points that rows were given.
  uint64_t log_bytes = 0;                  // The size of its segment.
  uint64_t samples = 0;
  uint64_t series = 0;  // Counting each row by its first shape.
  uint32_t active_rows = 0;

  // Null if the row has no samples here.
  const Page* NewestPage(uint32_t row) const {
    const bool has_any = newest_pages[row / kRowsPerBlock] && PageOf(row).memory != nullptr;
    return has_any ? &PageOf(row) : nullptr;
  }
  // The same for a row that has, without a look at the page.
  const Page& PageOf(uint32_t row) const {
    return (*newest_pages[row / kRowsPerBlock])[row % kRowsPerBlock];
  }
};

// A head that takes no more writes and waits to be sealed.
struct ClosedHead {
  std::shared_ptr<const HeadView> view;
  size_t memory_bytes;
  uint64_t segment;
};

// The samples of one log segment, uncompressed in memory until they are sealed. Late and repeated
// samples are appended like any other, and put in order when read. Not thread-safe.
class Head {
 public:
  Head();

  // `table` covers `entries`, and is no older than the one passed before.
  void Apply(std::shared_ptr<const TableView> table, const Entries& entries);
  void set_log_bytes(uint64_t bytes) { state_.log_bytes = bytes; }
  std::shared_ptr<const HeadView> View();

  // Hands over the samples, and starts afresh.
  ClosedHead Close(uint64_t segment);

  bool empty() const { return state_.samples == 0; }
  const HeadView& state() const { return state_; }
  size_t memory_bytes() const;

 private:
  Page& WritablePage(uint32_t row);
  void StartPage(Page& page, uint32_t shape, size_t columns);
  Word StoreText(std::string_view text);

  HeadView state_;
  std::vector<Page*> own_blocks_;  // Null for a block that is missing, or that a view shares.
  size_t blocks_in_use_ = 0;
  std::shared_ptr<const HeadView> view_;  // Null once something has been applied since.
};

}  // namespace varve::engine
