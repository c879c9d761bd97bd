#include <algorithm>
#include <optional>

#include "engine/base/error.h"
#include "query/histograms/combiner.h"
#include "query/operators/aggregate.h"
#include "query/operators/binary.h"

namespace varve::query {
namespace {

// Each series of the "many" side is paired with the series of the "one" side that has its key.
// The one side may have several of a key, as long as they take turns.
class JoinOperator final : public Operator {
 public:
  JoinOperator(const Scope& scope, const Expression& node, OperatorPtr left, OperatorPtr right)
      : Operator(Shape()),
        scope_(scope),
        node_(node),
        grouping_(node.filter),
        one_is_left_(node.cardinality == Cardinality::kGroupRight),
        many_(std::move(one_is_left_ ? right : left)),
        one_(std::move(one_is_left_ ? left : right)),
        pairs_(scope.context.memory()) {}

  // Returns whether two results may have the same labels.
  Result<bool> Match() {
    if (many_->size() == 0 || one_->size() == 0) return false;
    VARVE_ASSIGN(const Groups groups, GroupOneSide());
    const bool takes_turns = groups.size() < one_->size();
    if (takes_turns) VARVE_TRY(CheckOneSide(groups));

    Array<bool> paired(scope_.context.memory(), one_->size(), false);
    bool shared = false;
    for (uint32_t many = 0; many < many_->size(); ++many) {
      VARVE_TRY(scope_.context.Tick(30));
      const LabelSet labels = many_->labels(many);
      const uint32_t group = groups.Find(grouping_.KeyOf(labels));
      if (group == Groups::kNone) continue;
      for (const uint32_t one : groups.members(group)) {
        pairs_.push_back({ResultLabels(labels, one), many, one});
        shared |= std::exchange(paired[one], true);
        VARVE_TRY(scope_.context.Tick(30 + 100 * node_.included_labels.size() +
                                      node_.filter.names.size()));
      }
    }
    if (shared && !grouped()) VARVE_TRY(CheckManySide());

    const auto& included = node_.included_labels;
    shape_ = {pairs_.size(), pairs_.size() * (many_->cost_per_series() + one_->cost_per_series()),
              (many_->shape().one_name || NamePolicyOf(node_) == NamePolicy::kDrop) &&
                  !std::ranges::contains(included, engine::kNameLabel)};
    return takes_turns || !many_->shape().one_name || !included.empty() || (shared && !grouped());
  }

  LabelSet labels(size_t series) const override { return pairs_[series].labels; }

  std::unique_ptr<Cursor> NewCursor() const override {
    return CursorOf(
        [this, combiner = Combiner(scope_, OperationOf(node_), node_.position),
         many = many_->NewCursor(), one = one_->NewCursor(), other = scope_.NewRow(),
         loaded = Groups::kNone](size_t series, std::span<double> row) mutable -> Status {
          const Pair& pair = pairs_[series];
          VARVE_TRY(many->Read(pair.many, row));
          if (std::exchange(loaded, pair.one) != pair.one) VARVE_TRY(one->Read(pair.one, other));
          combiner.Apply(one_is_left_ ? other.data() : row.data(),
                         one_is_left_ ? row.data() : other.data(), row);
          return {};
        });
  }

 private:
  struct Pair {
    LabelSet labels;
    uint32_t many;
    uint32_t one;
  };

  bool grouped() const { return node_.cardinality != Cardinality::kOneToOne; }

  // The one side is computed ahead only if its series are needed more than once.
  Result<Groups> GroupOneSide() {
    for (bool collect = grouped();; collect = true) {
      if (collect) {
        VARVE_ASSIGN(one_, Table::Collect(scope_, *one_));
      }
      VARVE_ASSIGN(Groups groups, Groups::Of(scope_.context, *one_, grouping_));
      if (!collect && groups.size() < one_->size()) continue;
      groups.ListMembers();
      return groups;
    }
  }

  LabelSet ResultLabels(LabelSet labels, size_t one) const {
    LabelStore& store = scope_.context.labels();
    if (!grouped()) {
      const LabelSet key = grouping_.Project(labels, store);
      const bool ignores_name = std::ranges::count(node_.filter.names, engine::kNameLabel) != 0;
      labels = {node_.filter.only || ignores_name ? key.name : labels.name, key.tags};
    }
    if (!IsFilter(node_.op)) labels = labels.nameless();
    for (const std::string& name : node_.included_labels) {
      const engine::Label* label = one_->labels(one).Find(name);
      labels = store.With(labels, label != nullptr ? *label : engine::Label(name, ""));
    }
    return node_.returns_bool ? labels.nameless() : labels;
  }

  // Two series of one key at one step are an error, unless the other side is empty at that step.
  Status CheckOneSide(const Groups& groups) const {
    const std::unique_ptr<Cursor> cursor = one_->NewCursor();
    Row row = scope_.NewRow();
    Array<uint32_t> holders(scope_.context.memory(), row.size());
    std::optional<Row> many_counts;
    for (size_t group = 0; group < groups.size(); ++group) {
      if (groups.members(group).size() == 1) continue;
      std::ranges::fill(holders, Groups::kNone);
      for (const uint32_t one : groups.members(group)) {
        VARVE_TRY(cursor->Read(one, row));
        for (size_t step = 0; step < row.size(); ++step) {
          if (IsAbsent(row[step])) continue;
          const uint32_t holder = std::exchange(holders[step], one);
          if (holder == Groups::kNone) continue;
          if (!many_counts) {
            VARVE_ASSIGN(Row counts, CountPoints(scope_, *many_));
            many_counts.emplace(std::move(counts));
          }
          if (!IsAbsent((*many_counts)[step])) return DuplicateError(holder, one);
        }
      }
    }
    return {};
  }

  Status DuplicateError(size_t first, size_t second) const {
    const LabelSet key = grouping_.Project(one_->labels(first), scope_.context.labels());
    return Error(StatusCode::kUnprocessable,
                 "found duplicate series for the match group {} on the {} hand-side of the "
                 "operation: [{}, {}]; many-to-many matching not allowed: matching labels must be "
                 "unique on one side",
                 Spell(key), one_is_left_ ? "left" : "right", Spell(one_->labels(first)),
                 Spell(one_->labels(second)));
  }

  // Without a group modifier, a series may have only one partner at a step.
  Status CheckManySide() const {
    VARVE_ASSIGN(Groups rivals, Groups::Of(scope_.context, pairs_.size(), [&](size_t pair) {
                   return one_->labels(pairs_[pair].one).fingerprint();
                 }));
    rivals.ListMembers();
    const std::unique_ptr<Cursor> many = many_->NewCursor();
    const std::unique_ptr<Cursor> one = one_->NewCursor();
    Row row = scope_.NewRow();
    Row counts = scope_.NewRow();
    for (size_t group = 0; group < rivals.size(); ++group) {
      if (rivals.members(group).size() == 1) continue;
      std::ranges::fill(counts, 0);
      for (const uint32_t pair : rivals.members(group)) {
        VARVE_TRY(many->Read(pairs_[pair].many, row));
        FoldCount(row, counts.data());
      }
      VARVE_TRY(one->Read(pairs_[rivals.first_of(group)].one, row));
      for (size_t step = 0; step < row.size(); ++step) {
        if (counts[step] < 2 || IsAbsent(row[step])) continue;
        return {StatusCode::kUnprocessable,
                "multiple matches for labels: many-to-one matching must be explicit "
                "(group_left/group_right)"};
      }
    }
    return {};
  }

  Scope scope_;
  const Expression& node_;
  Grouping grouping_;
  const bool one_is_left_;
  OperatorPtr many_;
  OperatorPtr one_;
  Array<Pair> pairs_;
};

}  // namespace

Result<OperatorPtr> Join(const Scope& scope, const Expression& node, OperatorPtr left,
                         OperatorPtr right) {
  auto join = std::make_unique<JoinOperator>(scope, node, std::move(left), std::move(right));
  VARVE_ASSIGN(const bool may_repeat, join->Match());
  if (!may_repeat) return join;
  return MergeRepeats(scope, std::move(join),
                      "multiple matches for labels: grouping labels must ensure unique matches");
}

}  // namespace varve::query
