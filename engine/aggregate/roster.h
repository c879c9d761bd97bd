#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "engine/aggregate/record.h"

namespace varve::engine {

// Who the aggregates are, and which reads which. Each is named by its index among the records: the
// configured ones in their order, and then the retired. Immutable.
class Roster {
 public:
  struct Link {
    size_t index;
    Reach reach;  // Of the one that reads.
  };

  explicit Roster(std::span<const AggregateRecord> records);

  size_t size() const { return members_.size(); }
  size_t configured() const { return configured_; }

  // Those whose name the selector's matchers accept, in order.
  std::vector<size_t> NamedBy(const Selector& selector) const;
  std::span<const size_t> WithName(std::string_view name) const { return Find(by_name_, name); }
  // The configured ones only.
  std::span<const size_t> WithExpression(std::string_view expression) const {
    return Find(by_expression_, expression);
  }
  std::span<const Link> SourcesOf(size_t index) const { return members_[index].sources; }
  std::span<const Link> ReadersOf(size_t index) const { return members_[index].readers; }

 private:
  using Index = std::map<std::string_view, std::vector<size_t>>;
  struct Member {
    std::shared_ptr<const Aggregate> aggregate;
    std::vector<Link> sources;
    std::vector<Link> readers;
  };

  static std::span<const size_t> Find(const Index& index, std::string_view key);

  std::vector<Member> members_;
  size_t configured_ = 0;
  Index by_name_;
  Index by_expression_;
};

// The matcher that lists the names that a selector accepts, or null if it has none.
const Matcher* NameListOf(const Selector& selector);
bool AcceptsName(const Selector& selector, std::string_view name);

// The records for a new configuration. Each aggregate takes over the record that is most like it,
// and the others retire. One that now computes something else is left with its final steps only.
void Enlist(std::vector<Aggregate> aggregates, AggregateRecords& all);

}  // namespace varve::engine
