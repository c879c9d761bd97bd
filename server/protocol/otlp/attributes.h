#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "compression/buffer.h"

namespace varve::server::otlp {

// Deeper than any attribute that people set, and shallow enough for any stack.
inline constexpr size_t kMaxNesting = 64;

// The attributes of a point or a resource, as text. Reusable. Throws if protobuf is broken.
class Attributes {
 public:
  // Replaces them with the KeyValue fields of `message` that have this number. It stops one past
  // the most labels that a series can have.
  void Read(std::string_view message, uint32_t field);

  bool empty() const { return size_ == 0; }
  // Removes one by its own name, and returns its value, which is empty if there is none.
  std::string Take(std::string_view key);
  // Appends them as labels, but for those of the `reserved` names. The values of two that get one
  // name are joined by a semicolon.
  void AppendLabels(std::span<const std::string_view> reserved, Bytes& key);

 private:
  struct Attribute {
    std::string_view key;
    std::string name;
    std::string value;
  };

  std::vector<Attribute> list_;  // Those past `size_` keep their memory.
  size_t size_ = 0;
};

}  // namespace varve::server::otlp
