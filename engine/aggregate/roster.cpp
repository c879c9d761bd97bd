#include "engine/aggregate/roster.h"

#include <algorithm>
#include <optional>

namespace varve::engine {
namespace {

enum Likeness : uint8_t { kSame, kSameLabels, kSameExpression };

bool IsAlike(const AggregateRecord& record, const Aggregate& aggregate, Likeness likeness) {
  const bool same_labels = record.aggregate->labels == aggregate.labels;
  const bool same_expression = record.aggregate->expression == aggregate.expression;
  if (likeness == kSame) return same_labels && same_expression;
  // One that retired earlier was not edited into this one, and its series must stay.
  return !record.retired && (likeness == kSameLabels ? same_labels : same_expression);
}

// For each aggregate, the record that it takes over, if any. Those are moved out of `old`.
std::vector<std::optional<AggregateRecord>> TakeOver(std::span<const Aggregate> aggregates,
                                                     std::vector<AggregateRecord>& old) {
  const Roster roster(old);
  std::vector<std::optional<AggregateRecord>> taken(aggregates.size());
  for (const Likeness likeness : {kSame, kSameLabels, kSameExpression}) {
    for (size_t i = 0; i < aggregates.size(); ++i) {
      for (const size_t index : roster.WithName(aggregates[i].name)) {
        AggregateRecord& record = old[index];
        if (taken[i] || !record.aggregate || !IsAlike(record, aggregates[i], likeness)) continue;
        taken[i] = std::exchange(record, {});
      }
    }
  }
  std::erase_if(old, [](const AggregateRecord& record) { return !record.aggregate; });
  return taken;
}

bool ComputesAlike(const Aggregate& a, const Aggregate& b) {
  return a.labels == b.labels && a.expression == b.expression && a.settings == b.settings &&
         a.every_ns == b.every_ns;
}

}  // namespace

Roster::Roster(std::span<const AggregateRecord> records) {
  for (const AggregateRecord& record : records) {
    by_name_[record.aggregate->name].push_back(members_.size());
    if (!record.retired) by_expression_[record.aggregate->expression].push_back(members_.size());
    members_.push_back({record.aggregate});
    configured_ += record.retired ? 0 : 1;
  }
  for (size_t reader = 0; reader < configured_; ++reader) {
    for (const Aggregate::Input& input : members_[reader].aggregate->inputs) {
      for (const size_t source : NamedBy(input.selector)) {
        if (source >= configured_ || !members_[source].aggregate->MayBeNamedBy(input.selector)) {
          continue;
        }
        members_[reader].sources.push_back({source, input.reach});
        members_[source].readers.push_back({reader, input.reach});
      }
    }
  }
}

std::vector<size_t> Roster::NamedBy(const Selector& selector) const {
  std::vector<size_t> named;
  const auto consider = [&](std::string_view name, std::span<const size_t> indexes) {
    if (AcceptsName(selector, name)) named.insert(named.end(), indexes.begin(), indexes.end());
  };
  if (const Matcher* list = NameListOf(selector)) {
    for (const std::string& name : *list->literals()) consider(name, WithName(name));
  } else {
    for (const auto& [name, indexes] : by_name_) consider(name, indexes);
  }
  std::ranges::sort(named);
  return named;
}

std::span<const size_t> Roster::Find(const Index& index, std::string_view key) {
  const auto found = index.find(key);
  return found == index.end() ? std::span<const size_t>() : found->second;
}

const Matcher* NameListOf(const Selector& selector) {
  const auto list = std::ranges::find_if(selector, [](const Matcher& matcher) {
    return matcher.name() == kNameLabel && !matcher.negated() && matcher.literals() != nullptr;
  });
  return list == selector.end() ? nullptr : &*list;
}

bool AcceptsName(const Selector& selector, std::string_view name) {
  return std::ranges::all_of(selector, [&](const Matcher& matcher) {
    return matcher.name() != kNameLabel || matcher.Matches(name);
  });
}

void Enlist(std::vector<Aggregate> aggregates, AggregateRecords& all) {
  std::vector<AggregateRecord> left_out = std::exchange(all.records, {});
  std::vector<std::optional<AggregateRecord>> taken = TakeOver(aggregates, left_out);
  std::vector<size_t> changed;
  for (size_t i = 0; i < aggregates.size(); ++i) {
    AggregateRecord record = taken[i] ? *std::move(taken[i]) : AggregateRecord{all.next_id++};
    if (!record.aggregate || record.retired || !ComputesAlike(*record.aggregate, aggregates[i])) {
      changed.push_back(i);
    }
    record.retired = false;
    record.longest_every_ns = std::max(record.longest_every_ns, aggregates[i].every_ns);
    record.aggregate = std::make_shared<const Aggregate>(std::move(aggregates[i]));
    all.records.push_back(std::move(record));
  }
  for (AggregateRecord& record : left_out) {
    record.retired = true;
    all.records.push_back(std::move(record));
  }

  const Roster roster(all.records);
  for (size_t i = 0; i < roster.configured(); ++i) {
    std::vector<uint64_t> ids;
    for (const Roster::Link& link : roster.SourcesOf(i)) ids.push_back(all.records[link.index].id);
    std::ranges::sort(ids);
    if (std::exchange(all.records[i].source_ids, ids) != ids) changed.push_back(i);
  }
  std::vector<bool> cleared(roster.size());
  while (!changed.empty()) {
    const size_t index = changed.back();
    changed.pop_back();
    if (cleared[index]) continue;
    cleared[index] = true;
    all.records[index].ForgetSteps();
    for (const Roster::Link& reader : roster.ReadersOf(index)) changed.push_back(reader.index);
  }
}

}  // namespace varve::engine
