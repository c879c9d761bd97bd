#include "query/operators/aggregate.h"
#include "query/operators/binary.h"

namespace varve::query {
namespace {

// The points of `input` at which a matching series of `mask` has one too, or else at which none
// has.
Result<OperatorPtr> Mask(const Scope& scope, const LabelFilter& filter, OperatorPtr input,
                         const Operator& mask, bool wanted) {
  Context& context = scope.context;
  Grouping grouping(filter);
  VARVE_ASSIGN(const Groups groups, Groups::Of(context, mask, grouping));
  VARVE_ASSIGN(std::shared_ptr<const Table> counts,
               FoldGroups(scope, mask, groups, Aggregation::kCount));

  Array<Pick> picks(context.memory());
  auto matches = std::make_shared<Array<uint32_t>>(context.memory());
  for (size_t series = 0; series < input->size(); ++series) {
    VARVE_TRY(context.Tick(30));
    const LabelSet labels = input->labels(series);
    const uint32_t match = groups.Find(grouping.KeyOf(labels));
    if (wanted && match == Groups::kNone) continue;
    picks.push_back({labels, series});
    matches->push_back(match);
  }
  const bool one_name = input->shape().one_name;
  return Transform(scope, Select(std::move(input), std::move(picks), one_name), NamePolicy::kKeep,
                   [counts, matches, wanted](size_t series, std::span<double> row) {
                     const uint32_t match = (*matches)[series];
                     if (match != Groups::kNone) KeepWhere(counts->row(match).data(), wanted, row);
                   });
}

}  // namespace

Result<OperatorPtr> ApplySetOp(const Scope& scope, const Expression& node, OperatorPtr left,
                               OperatorPtr right) {
  if (node.op != BinaryOp::kOr) {
    return Mask(scope, node.filter, std::move(left), *right, node.op == BinaryOp::kAnd);
  }
  if (left->size() == 0) return right;
  if (right->size() == 0) return left;
  // The left side is needed twice, and in a chain of `or` that would double with each link.
  VARVE_ASSIGN(left, Table::Collect(scope, *left));
  VARVE_ASSIGN(right, Mask(scope, node.filter, std::move(right), *left, false));
  return MergeRepeats(scope, Concatenate(std::move(left), std::move(right)));
}

}  // namespace varve::query
