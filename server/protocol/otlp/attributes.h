#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "compression/buffer.h"
#include "engine/base/status.h"

namespace varve::server::otlp {

// Deeper than any attribute that people set, and shallow enough for any stack.
inline constexpr size_t kMaxNesting = 64;

// The attributes of a point or a resource, as text. Reusable. Throws if protobuf is broken.
class Attributes {
 public:
  // Replaces them with the KeyValue fields of `message` that have this number. Fails with
  // kInvalid if they are more, or longer, than the labels of a series can be.
  Status Read(std::string_view message, uint32_t field);

  bool empty() const { return list_.empty(); }
  // Removes one by its own name, and returns its value, which is empty if there is none.
  // It lasts until the next Read.
  std::string_view Take(std::string_view key);
  // Appends them as labels, but for those of the `reserved` names. The values of two that get one
  // name are joined by a semicolon.
  void AppendLabels(std::span<const std::string_view> reserved, Bytes& key);

 private:
  struct Attribute {
    std::string_view key;
    uint32_t name_start;  // In `text_`, as are the next two.
    uint32_t value_start;
    uint32_t end;
  };

  std::string_view NameOf(const Attribute& one) const {
    return {text_.data() + one.name_start, text_.data() + one.value_start};
  }
  std::string_view ValueOf(const Attribute& one) const {
    return {text_.data() + one.value_start, text_.data() + one.end};
  }

  std::vector<Attribute> list_;
  Bytes text_;
};

}  // namespace varve::server::otlp
