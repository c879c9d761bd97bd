#include "engine/index/row_set.h"

#include <roaring/roaring.h>

#include <new>

namespace varve::engine {

void RowSet::Free::operator()(roaring_bitmap_t* bitmap) const { roaring_bitmap_free(bitmap); }

RowSet::RowSet() : RowSet(roaring_bitmap_create()) {}

RowSet::RowSet(roaring_bitmap_t* bitmap) : bitmap_(bitmap) {
  if (bitmap == nullptr) throw std::bad_alloc();
}

RowSet RowSet::FirstRows(uint32_t count) {
  return count == 0 ? RowSet() : RowSet(roaring_bitmap_from_range(0, count, 1));
}

std::optional<RowSet> RowSet::Parse(std::string_view bytes) {
  roaring_bitmap_t* bitmap = roaring_bitmap_portable_deserialize_safe(bytes.data(), bytes.size());
  return bitmap == nullptr ? std::nullopt : std::optional(RowSet(bitmap));
}

bool RowSet::empty() const { return roaring_bitmap_is_empty(bitmap_.get()); }

Buffer<uint32_t> RowSet::ToArray() const {
  Buffer<uint32_t> rows(roaring_bitmap_get_cardinality(bitmap_.get()));
  roaring_bitmap_to_uint32_array(bitmap_.get(), rows.data());
  return rows;
}

bool RowSet::AnyRow(const std::function<bool(uint32_t)>& is_wanted) const {
  roaring_uint32_iterator_t row;
  roaring_init_iterator(bitmap_.get(), &row);
  while (row.has_value && !is_wanted(row.current_value)) roaring_advance_uint32_iterator(&row);
  return row.has_value;
}

void RowSet::Add(uint32_t row) { roaring_bitmap_add(bitmap_.get(), row); }

void RowSet::Add(std::span<const uint32_t> rows) {
  roaring_bitmap_add_many(bitmap_.get(), rows.size(), rows.data());
}

void RowSet::Add(const RowSet& other) {
  roaring_bitmap_or_inplace(bitmap_.get(), other.bitmap_.get());
}

void RowSet::Intersect(const RowSet& other) {
  roaring_bitmap_and_inplace(bitmap_.get(), other.bitmap_.get());
}

void RowSet::Subtract(const RowSet& other) {
  roaring_bitmap_andnot_inplace(bitmap_.get(), other.bitmap_.get());
}

void RowSet::Serialize(Bytes& out) {
  roaring_bitmap_run_optimize(bitmap_.get());
  char* bytes = out.Extend(roaring_bitmap_portable_size_in_bytes(bitmap_.get()));
  roaring_bitmap_portable_serialize(bitmap_.get(), bytes);
}

}  // namespace varve::engine
