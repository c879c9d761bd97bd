#include "engine/index/postings.h"

#include "compression/wire.h"
#include "engine/index/sort.h"

namespace varve::engine {
namespace {

// Gaps up to this size decode in about the time that a bitmap takes to allocate.
constexpr size_t kMaxGapBytes = 1024;

enum ListKind : char { kGaps, kBitmap };

bool DecodeGaps(std::string_view gaps, Buffer<uint32_t>& rows) {
  WireReader reader(gaps);
  for (uint32_t row = 0; !reader.empty();) {
    row += reader.Varint();
    rows.push_back(row);
  }
  return reader.ok();
}

}  // namespace

void PostingList::Add(uint32_t row) {
  if (bitmap_) return bitmap_->Add(row);
  uint32_t gap = row - std::exchange(last_row_, row);
  for (; gap >= 0x80; gap >>= 7) gaps_.push_back(static_cast<char>(gap | 0x80));
  gaps_.push_back(static_cast<char>(gap));
  if (gaps_.size() <= kMaxGapBytes) return;
  Buffer<uint32_t> rows;
  DecodeGaps(std::exchange(gaps_, {}), rows);
  bitmap_ = std::make_unique<RowSet>();
  bitmap_->Add(rows);
}

bool PostingList::AnyRow(const std::function<bool(uint32_t)>& is_wanted) const {
  if (bitmap_) return bitmap_->AnyRow(is_wanted);
  uint32_t row = 0;
  for (WireReader reader(gaps_); !reader.empty();) {
    row += reader.Varint();
    if (is_wanted(row)) return true;
  }
  return false;
}

void PostingList::Serialize(Bytes& out) {
  out.push_back(bitmap_ ? kBitmap : kGaps);
  if (bitmap_) return bitmap_->Serialize(out);
  out.Append(gaps_);
}

void RowUnion::Add(const PostingList& list) {
  if (list.bitmap_) return rows_.Add(*list.bitmap_);
  DecodeGaps(list.gaps_, loose_rows_);
}

bool RowUnion::AddSerialized(std::string_view list) {
  if (list.starts_with(kGaps)) return DecodeGaps(list.substr(1), loose_rows_);
  if (!list.starts_with(kBitmap)) return false;
  const std::optional<RowSet> rows = RowSet::Parse(list.substr(1));
  if (rows) rows_.Add(*rows);
  return rows.has_value();
}

RowSet RowUnion::Finish() && {
  SortNumbers(loose_rows_);
  rows_.Add(loose_rows_);
  return std::move(rows_);
}

}  // namespace varve::engine
