#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>

#include "query/runtime/operator.h"

namespace varve::query {

// Parts numbered items into groups of equal key. Groups are numbered as they first appear.
class Groups {
 public:
  static constexpr uint32_t kNone = UINT32_MAX;

  static Result<Groups> Of(const Context& context, size_t items,
                           const std::function<Fingerprint(size_t item)>& key_of);
  static Result<Groups> Of(const Context& context, const SeriesList& list, Grouping& grouping);

  Groups(Groups&&) noexcept;
  ~Groups();

  size_t size() const { return firsts_.size(); }
  uint32_t group_of(size_t item) const { return groups_[item]; }
  uint32_t first_of(size_t group) const { return firsts_[group]; }
  // kNone if no item has the key.
  uint32_t Find(Fingerprint key) const;

  // The items of a group, rising. Requires: ListMembers() was called.
  std::span<const uint32_t> members(size_t group) const {
    return {members_.data() + starts_[group], members_.data() + starts_[group + 1]};
  }
  void ListMembers();

 private:
  struct Index;

  explicit Groups(MemoryCount& memory);

  template <typename KeyOf>
  static Result<Groups> Build(const Context& context, size_t items, const KeyOf& key_of);

  std::unique_ptr<Index> index_;
  Array<uint32_t> groups_;
  Array<uint32_t> firsts_;
  Array<uint32_t> starts_;
  Array<uint32_t> members_;
};

}  // namespace varve::query
