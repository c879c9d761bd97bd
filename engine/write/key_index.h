#pragma once

#include <absl/container/flat_hash_set.h>

#include <cstdint>

#include "compression/buffer.h"
#include "engine/base/hash.h"

namespace varve::engine {

// Finds the row of a key. Keys lie in the order in which they first came, and senders repeat their
// order. So the next key is usually the next entry, and the hash table, in which each look-up would
// miss the processor's cache, is not touched.
class KeyIndex {
 public:
  struct Entry {
    Fingerprint key;
    uint32_t row;
    uint32_t measurement_label;
  };

  KeyIndex() : places_(0, ByKey{&entries_}, ByKey{&entries_}) {}
  KeyIndex(const KeyIndex&) = delete;

  // Both are null if there is none, and valid until the next Add. `last` is an entry, or null.
  const Entry* FindAfter(const Entry* last, Fingerprint key) const {
    if (last == nullptr) return nullptr;
    if (last + 1 != entries_.end() && last[1].key == key) return last + 1;
    return last->key == key ? last : nullptr;
  }
  const Entry* Find(Fingerprint key) const {
    const auto place = places_.find(key);
    return place == places_.end() ? nullptr : &entries_[*place];
  }
  void Prefetch(Fingerprint key) const { places_.prefetch(key); }

  void Add(const Entry& entry) {
    places_.lazy_emplace(entry.key, [&](const auto& emplace) {
      entries_.push_back(entry);
      emplace(static_cast<uint32_t>(entries_.size() - 1));
    });
  }

  size_t memory_bytes() const {
    return entries_.size() * sizeof(Entry) + places_.capacity() * (sizeof(uint32_t) + 1);
  }

 private:
  struct ByKey {
    using is_transparent = void;

    Fingerprint KeyOf(uint32_t place) const { return (*entries)[place].key; }
    static Fingerprint KeyOf(Fingerprint key) { return key; }
    size_t operator()(const auto& item) const { return KeyOf(item).low; }
    bool operator()(const auto& a, const auto& b) const { return KeyOf(a) == KeyOf(b); }

    const Buffer<Entry>* entries;
  };

  Buffer<Entry> entries_;
  absl::flat_hash_set<uint32_t, ByKey, ByKey> places_;
};

}  // namespace varve::engine
