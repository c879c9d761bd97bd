#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "engine/base/hash.h"

namespace varve::engine {

inline constexpr std::string_view kNameLabel = "__name__";

// A name and a value. The text is borrowed.
struct Label {
  Label() = default;
  Label(std::string_view label_name, std::string_view label_value)
      : Label(label_name, FingerprintOf(label_name), label_value) {}
  // Cheaper where many labels share a name.
  Label(std::string_view label_name, Fingerprint name_fingerprint, std::string_view label_value)
      : name(label_name),
        value(label_value),
        fingerprint(FingerprintOf(name_fingerprint, label_value)) {}

  std::string_view name;
  std::string_view value;
  // Summed over a set of labels, this identifies the set without a look at its text.
  Fingerprint fingerprint;
};

// The labels of a series apart from its name, sorted by name. No value is empty.
class Tags {
 public:
  class Iterator {
   public:
    Iterator(const Label* dictionary, const uint32_t* id) : dictionary_(dictionary), id_(id) {}
    const Label& operator*() const { return dictionary_[*id_]; }
    void operator++() { ++id_; }
    bool operator==(const Iterator& other) const { return id_ == other.id_; }

   private:
    const Label* dictionary_;
    const uint32_t* id_;
  };

  Tags() = default;
  Tags(const Label* dictionary, std::span<const uint32_t> ids)
      : dictionary_(dictionary), ids_(ids) {}

  size_t size() const { return ids_.size(); }
  std::span<const uint32_t> ids() const { return ids_; }
  const Label& operator[](size_t index) const { return dictionary_[ids_[index]]; }
  Tags First(size_t count) const { return {dictionary_, ids_.first(count)}; }
  Iterator begin() const { return {dictionary_, ids_.data()}; }
  Iterator end() const { return {dictionary_, ids_.data() + ids_.size()}; }

  // Null if there is no such tag.
  const Label* Find(std::string_view name) const {
    for (const Label& tag : *this) {
      if (tag.name == name) return &tag;
    }
    return nullptr;
  }

  Fingerprint fingerprint() const {
    Fingerprint sum;
    for (const Label& tag : *this) sum += tag.fingerprint;
    return sum;
  }

 private:
  const Label* dictionary_ = nullptr;
  std::span<const uint32_t> ids_;
};

}  // namespace varve::engine
