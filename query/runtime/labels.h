#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/model/label.h"
#include "query/runtime/memory.h"
#include "query/syntax/expression.h"

namespace varve::query {

// The labels of a series. Borrowed from a selection or a LabelStore.
struct LabelSet {
  const engine::Label* name = nullptr;
  engine::Tags tags;

  LabelSet nameless() const { return {nullptr, tags}; }
  Fingerprint fingerprint() const {
    return name == nullptr ? tags.fingerprint() : name->fingerprint + tags.fingerprint();
  }
  const engine::Label* Find(std::string_view label) const {
    return label == engine::kNameLabel ? name : tags.Find(label);
  }
  // Empty if there is no such label.
  std::string_view ValueOf(std::string_view label) const {
    const engine::Label* found = Find(label);
    return found == nullptr ? std::string_view() : found->value;
  }
};

// The order of a range query's answer: label by label, by name and then by value.
bool operator<(const LabelSet& a, const LabelSet& b);

// `name{a="b"}`, for messages.
std::string Spell(const LabelSet& labels);

// Owns the label sets that a query makes. For one thread.
class LabelStore {
 public:
  explicit LabelStore(MemoryCount& memory) : arena_(memory) {}

  // Copies both texts.
  engine::Label NewLabel(std::string_view name, std::string_view value);

  // `labels` with `label` in place of any of its name. An empty value removes it.
  LabelSet With(const LabelSet& labels, const engine::Label& label);

  // The tags whose presence in `names`, which is sorted, equals `listed`.
  engine::Tags Filter(engine::Tags tags, std::span<const std::string_view> names, bool listed);

 private:
  CountedArena arena_;
  std::span<const uint32_t> counting_;  // 0, 1, 2 and so on.
};

// Tells which series belong together under a LabelFilter, which must outlive it. A filter that
// lists the labels to leave out leaves out the name too. For one thread.
class Grouping {
 public:
  explicit Grouping(const LabelFilter& filter);

  // Whether every series has the same key.
  bool is_trivial() const { return only_ && !by_name_ && names_.empty(); }

  bool keeps_name() const { return by_name_; }

  Fingerprint KeyOf(const LabelSet& labels);
  // The labels that the key stands for.
  LabelSet Project(const LabelSet& labels, LabelStore& store) const {
    return {by_name_ ? labels.name : nullptr, store.Filter(labels.tags, names_, only_)};
  }

 private:
  Fingerprint SumListed(engine::Tags tags);

  bool only_;
  bool by_name_ = false;
  std::vector<std::string_view> names_;
  // Where each name was last found. Neighbouring series mostly have the same label names.
  std::vector<uint32_t> places_;
};

}  // namespace varve::query
