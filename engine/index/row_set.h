#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string_view>

#include "compression/buffer.h"

struct roaring_bitmap_s;

namespace varve::engine {

// A set of row numbers: a Roaring bitmap, without Roaring's headers.
class RowSet {
 public:
  RowSet();
  // The rows below `count`.
  static RowSet FirstRows(uint32_t count);
  // Reads Roaring's portable format.
  static std::optional<RowSet> Parse(std::string_view bytes);

  bool empty() const;
  Buffer<uint32_t> ToArray() const;
  // Asks of each row in turn, until the answer is yes.
  bool AnyRow(const std::function<bool(uint32_t)>& is_wanted) const;

  void Add(uint32_t row);
  // Fastest when they rise.
  void Add(std::span<const uint32_t> rows);
  void Add(const RowSet& other);
  void Intersect(const RowSet& other);
  void Subtract(const RowSet& other);

  // Packs runs first, which changes no member.
  void Serialize(Bytes& out);

 private:
  struct Free {
    void operator()(roaring_bitmap_s* bitmap) const;
  };

  explicit RowSet(roaring_bitmap_s* bitmap);

  std::unique_ptr<roaring_bitmap_s, Free> bitmap_;
};

}  // namespace varve::engine
