#include "query/runtime/groups.h"

#include <absl/container/flat_hash_map.h>

#include <numeric>

namespace varve::query {

struct Groups::Index {
  explicit Index(MemoryCount& memory) : charge(memory) {}

  absl::flat_hash_map<Fingerprint, uint32_t, Fingerprint::Hash> groups;
  Charge charge;
};

Groups::Groups(MemoryCount& memory)
    : index_(std::make_unique<Index>(memory)),
      groups_(memory),
      firsts_(memory),
      starts_(memory),
      members_(memory) {}

Groups::Groups(Groups&&) noexcept = default;
Groups::~Groups() = default;

template <typename KeyOf>
Result<Groups> Groups::Build(const Context& context, size_t items, const KeyOf& key_of) {
  constexpr size_t kBatch = 1024;
  constexpr size_t kWorkPerItem = 30;
  Groups result(context.memory());
  auto& index = result.index_->groups;
  result.groups_.resize(items);
  Fingerprint last_key;
  uint32_t group = kNone;
  for (size_t begin = 0; begin < items; begin += kBatch) {
    const size_t end = std::min(items, begin + kBatch);
    for (size_t item = begin; item < end; ++item) {
      const Fingerprint key = key_of(item);
      if (key != last_key || group == kNone) {
        const auto [entry, added] = index.try_emplace(key, result.size());
        if (added) result.firsts_.push_back(item);
        group = entry->second;
        last_key = key;
      }
      result.groups_[item] = group;
    }
    result.index_->charge.RaiseTo(index.capacity() * (sizeof(*index.begin()) + 1));
    VARVE_TRY(context.Tick((end - begin) * kWorkPerItem));
  }
  return result;
}

Result<Groups> Groups::Of(const Context& context, size_t items,
                          const std::function<Fingerprint(size_t)>& key_of) {
  return Build(context, items, key_of);
}

Result<Groups> Groups::Of(const Context& context, const SeriesList& list, Grouping& grouping) {
  if (grouping.is_trivial()) {
    return Build(context, list.size(), [](size_t) { return Fingerprint(); });
  }
  return Build(context, list.size(), [&](size_t i) { return grouping.KeyOf(list.labels(i)); });
}

uint32_t Groups::Find(Fingerprint key) const {
  const auto entry = index_->groups.find(key);
  return entry == index_->groups.end() ? kNone : entry->second;
}

void Groups::ListMembers() {
  starts_.resize(size() + 1);
  std::ranges::fill(starts_, 0);
  for (const uint32_t group : groups_) ++starts_[group];
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  members_.resize(groups_.size());
  for (size_t item = groups_.size(); item-- > 0;) members_[--starts_[groups_[item]]] = item;
}

}  // namespace varve::query
