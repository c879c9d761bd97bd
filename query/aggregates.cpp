#include "query/aggregates.h"

#include <algorithm>

#include "engine/aggregate/roster.h"
#include "engine/base/error.h"
#include "query/continuous/analysis.h"
#include "query/continuous/formula.h"
#include "query/planner.h"
#include "query/syntax/parser.h"

namespace varve::query {
namespace {

using SharedRules = std::shared_ptr<const std::vector<LookbackRule>>;

// Each level of aggregates that read aggregates may nest an evaluation. Real rules have a few.
constexpr size_t kMaxLevels = 32;

Status Refusal(const AggregateRule& rule, std::string_view cause) {
  return Error(StatusCode::kInvalid, "{}: the aggregate {:?}: {}", rule.place, rule.name, cause);
}

Result<engine::Aggregate> Compile(const AggregateRule& rule, const SharedRules& lookback_rules) {
  VARVE_ASSIGN(ExpressionPtr root, Parse(rule.query, {}));
  if (root->type != ValueType::kVector && root->type != ValueType::kScalar) {
    return Error(StatusCode::kInvalid, "its query gives a {}, and must give an instant vector",
                 NameOf(root->type));
  }
  const Request defaults{.lookback_rules = *lookback_rules};
  VARVE_ASSIGN(Inputs inputs, InputsOf(*root, rule.query, LongestLookbackNs(defaults)));
  engine::Aggregate aggregate{
      .name = rule.name,
      .labels = rule.labels,
      .other_labels = PossibleLabels(*root),
      .every_ns = rule.every_ns,
      .keep_ns = rule.keep_ns,
      .expression = std::string(Canonical(*root, {rule.query}).TextOf(*root)),
      .inputs = std::move(inputs.list),
      .needs_input = NeedsInput(*root)};
  if (inputs.use_lookback)
    aggregate.settings = SpellLookbacks(defaults.lookback_ns, *lookback_rules);
  aggregate.formula = MakeFormula(rule, std::move(root), lookback_rules);
  return aggregate;
}

// Walks from each aggregate to those that it reads, and completes it with what follows from them.
class Linker {
 public:
  Linker(std::span<const AggregateRule> rules, std::vector<engine::Aggregate>& aggregates)
      : rules_(rules),
        aggregates_(aggregates),
        roster_(RecordsOf(aggregates)),
        levels_(rules.size()) {}

  Status Link(size_t index) {
    if (levels_[index] != 0) return {};
    if (std::ranges::contains(path_, index)) return Cycle(index);
    if (path_.size() == kMaxLevels) return TooDeep(path_[0]);
    path_.push_back(index);
    engine::Aggregate& aggregate = aggregates_[index];
    size_t level = 1;
    for (engine::Aggregate::Input& input : aggregate.inputs) {
      int64_t every_ns = 0;
      for (const size_t source : roster_.NamedBy(input.selector)) {
        if (!aggregates_[source].MayBeNamedBy(input.selector)) continue;
        VARVE_TRY(Link(source));
        level = std::max(level, levels_[source] + 1);
        every_ns = std::max(every_ns, aggregates_[source].every_ns);
        aggregate.needs_input &= aggregates_[source].needs_input;
      }
      // A step holds until the next, and a written sample may stand in for it from a step before.
      input.reach.span.first = Saturate(input.reach.span.first - WideTime{every_ns} * 2);
    }
    path_.pop_back();
    levels_[index] = level;
    return level > kMaxLevels ? TooDeep(index) : Status();
  }

 private:
  static std::vector<engine::AggregateRecord> RecordsOf(
      const std::vector<engine::Aggregate>& aggregates) {
    std::vector<engine::AggregateRecord> records;
    records.reserve(aggregates.size());
    for (const engine::Aggregate& aggregate : aggregates) {
      records.push_back({.aggregate = std::make_shared<const engine::Aggregate>(aggregate)});
    }
    return records;
  }

  Status Cycle(size_t index) const {
    const AggregateRule& rule = rules_[index];
    if (path_.back() == index) {
      return Refusal(rule, fmt::format("it reads its own result, which is a cycle: narrow the "
                                       "selector that names it, as with __name__!={:?}",
                                       rule.name));
    }
    std::string through;
    for (auto next = std::ranges::find(path_, index) + 1; next != path_.end(); ++next) {
      through += fmt::format("{:?} ({}), which reads ", rules_[*next].name, rules_[*next].place);
    }
    return Refusal(rule, fmt::format("it is part of a cycle: it reads {}{:?}", through, rule.name));
  }

  Status TooDeep(size_t index) const {
    return Refusal(rules_[index],
                   fmt::format("it reads through more than {} levels of aggregates", kMaxLevels));
  }

  const std::span<const AggregateRule> rules_;
  std::vector<engine::Aggregate>& aggregates_;
  const engine::Roster roster_;
  std::vector<size_t> levels_;  // 0 until linked.
  std::vector<size_t> path_;
};

}  // namespace

Result<std::vector<engine::Aggregate>> CompileAggregates(
    std::span<const AggregateRule> rules, std::span<const LookbackRule> lookback_rules) {
  const auto shared = std::make_shared<const std::vector<LookbackRule>>(lookback_rules.begin(),
                                                                        lookback_rules.end());
  std::vector<engine::Aggregate> aggregates;
  for (const AggregateRule& rule : rules) {
    Result<engine::Aggregate> aggregate = Compile(rule, shared);
    if (!aggregate.ok()) return Refusal(rule, aggregate.status().message());
    aggregates.push_back(*std::move(aggregate));
  }
  Linker linker(rules, aggregates);
  for (size_t index = 0; index < rules.size(); ++index) VARVE_TRY(linker.Link(index));
  return aggregates;
}

}  // namespace varve::query
