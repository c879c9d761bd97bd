#include "query/runtime/labels.h"

#include <algorithm>
#include <numeric>

#include "query/syntax/literals.h"

namespace varve::query {
namespace {

using engine::Label;
using engine::Tags;

// Goes through a set in order of name, with __name__ in its place.
class LabelWalk {
 public:
  explicit LabelWalk(const LabelSet& labels) : pending_(labels.name), tags_(labels.tags) {}

  // Null at the end.
  const Label* Next() {
    const Label* tag = next_ < tags_.size() ? &tags_[next_] : nullptr;
    if (pending_ != nullptr && (tag == nullptr || tag->name > engine::kNameLabel)) {
      return std::exchange(pending_, nullptr);
    }
    ++next_;
    return tag;
  }

 private:
  const Label* pending_;
  Tags tags_;
  size_t next_ = 0;
};

}  // namespace

bool operator<(const LabelSet& a, const LabelSet& b) {
  LabelWalk left(a);
  LabelWalk right(b);
  while (true) {
    const Label* x = left.Next();
    const Label* y = right.Next();
    if (x == nullptr || y == nullptr) return y != nullptr;
    if (x == y || x->fingerprint == y->fingerprint) continue;
    return x->name == y->name ? x->value < y->value : x->name < y->name;
  }
}

std::string Spell(const LabelSet& labels) {
  std::string text(1, '{');
  LabelWalk walk(labels);
  while (const Label* label = walk.Next()) {
    if (text.size() > 1) text += ", ";
    text += SpellLabelName(label->name) + '=' + Excerpt(label->value);
  }
  return text + '}';
}

Label LabelStore::NewLabel(std::string_view name, std::string_view value) {
  char* text = arena_.Allocate<char>(name.size() + value.size());
  char* middle = std::ranges::copy(name, text).out;
  std::ranges::copy(value, middle);
  return {{text, name.size()}, {middle, value.size()}};
}

LabelSet LabelStore::With(const LabelSet& labels, const Label& label) {
  if (labels.ValueOf(label.name) == label.value) return labels;
  if (label.name == engine::kNameLabel) {
    if (label.value.empty()) return labels.nameless();
    return {std::construct_at(arena_.Allocate<Label>(1), label), labels.tags};
  }
  if (label.value.empty()) return {labels.name, Filter(labels.tags, {&label.name, 1}, false)};

  Label* copies = arena_.Allocate<Label>(labels.tags.size() + 1);
  size_t count = 0;
  for (const Label& tag : labels.tags) {
    if (tag.name < label.name) std::construct_at(copies + count++, tag);
  }
  std::construct_at(copies + count++, label);
  for (const Label& tag : labels.tags) {
    if (tag.name > label.name) std::construct_at(copies + count++, tag);
  }
  if (counting_.size() < count) {
    auto* ids = arena_.Allocate<uint32_t>(2 * count);
    std::iota(ids, ids + 2 * count, 0);
    counting_ = {ids, 2 * count};
  }
  return {labels.name, {copies, counting_.first(count)}};
}

Tags LabelStore::Filter(Tags tags, std::span<const std::string_view> names, bool listed) {
  if (names.empty() || tags.size() == 0) return listed ? Tags() : tags;
  auto* ids = arena_.Allocate<uint32_t>(listed ? std::min(names.size(), tags.size()) : tags.size());
  size_t count = 0;
  for (size_t i = 0; i < tags.size(); ++i) {
    if (std::ranges::binary_search(names, tags[i].name) == listed) ids[count++] = tags.ids()[i];
  }
  const Label* dictionary = &tags[0] - tags.ids()[0];
  return {dictionary, {ids, count}};
}

Grouping::Grouping(const LabelFilter& filter)
    : only_(filter.only), names_(filter.names.begin(), filter.names.end()) {
  by_name_ = std::erase(names_, engine::kNameLabel) != 0 && only_;
  std::ranges::sort(names_);
  names_.erase(std::unique(names_.begin(), names_.end()), names_.end());
  places_.resize(names_.size());
}

Fingerprint Grouping::SumListed(Tags tags) {
  Fingerprint sum;
  if (names_.size() > tags.size()) {
    for (const Label& tag : tags) {
      if (std::ranges::binary_search(names_, tag.name)) sum += tag.fingerprint;
    }
    return sum;
  }
  for (size_t i = 0; i < names_.size(); ++i) {
    size_t place = places_[i];
    if (place >= tags.size() || tags[place].name != names_[i]) {
      place = 0;
      while (place < tags.size() && tags[place].name != names_[i]) ++place;
      if (place == tags.size()) continue;
      places_[i] = place;
    }
    sum += tags[place].fingerprint;
  }
  return sum;
}

Fingerprint Grouping::KeyOf(const LabelSet& labels) {
  const Tags& tags = labels.tags;
  const Fingerprint listed = SumListed(tags);
  if (only_) return by_name_ && labels.name != nullptr ? listed + labels.name->fingerprint : listed;
  const Fingerprint all = tags.fingerprint();
  return {all.low - listed.low, all.high - listed.high};
}

}  // namespace varve::query
