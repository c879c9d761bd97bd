#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "compression/buffer.h"
#include "engine/index/row_set.h"

namespace varve::engine {

// The rows that have one label. A short list is kept as varint gaps, because a bitmap costs a
// hundred bytes and three allocations, and most labels belong to a handful of rows.
class PostingList {
 public:
  // Requires: `row` is above every row added before.
  void Add(uint32_t row);
  void Serialize(Bytes& out);
  // Asks of each row in turn, until the answer is yes.
  bool AnyRow(const std::function<bool(uint32_t)>& is_wanted) const;

 private:
  friend class RowUnion;

  std::string gaps_;
  uint32_t last_row_ = 0;
  std::unique_ptr<RowSet> bitmap_;  // Takes over from `gaps_`.
};

// Gathers the rows of many posting lists.
class RowUnion {
 public:
  void Add(const PostingList& list);
  // Takes what PostingList::Serialize wrote. False if it is malformed.
  [[nodiscard]] bool AddSerialized(std::string_view list);
  RowSet Finish() &&;

 private:
  Buffer<uint32_t> loose_rows_;
  RowSet rows_;
};

}  // namespace varve::engine
