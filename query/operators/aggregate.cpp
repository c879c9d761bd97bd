#include "query/operators/aggregate.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "query/histograms/estimates.h"
#include "query/histograms/group_sums.h"
#include "query/kernels/rows.h"
#include "query/kernels/samples.h"
#include "query/operators/partials.h"
#include "query/syntax/literals.h"

namespace varve::query {
namespace {

using enum Aggregation;

// An aggregation as a state of planes, one value a step in each, which kernels/rows.h lays out.
class Accumulator {
 public:
  Accumulator(Aggregation aggregation, size_t steps, double scale)
      : aggregation_(aggregation), steps_(steps), scale_(scale) {}

  size_t size() const { return (is_count() || is_extreme() ? 1 : 3) * steps_; }

  void Start(double* state) const { std::fill_n(state, size(), is_extreme() ? kAbsent : 0); }

  void Fold(std::span<const double> row, double* state) const {
    if (is_sum()) return FoldSum(row, scale_, state);
    if (is_count()) return FoldCount(row, state);
    if (is_extreme()) return FoldExtreme(row, aggregation_ == kMax, state);
    FoldVariance(row, state);
  }

  void Merge(const double* from, double* into) const {
    if (is_extreme()) return Fold({from, steps_}, into);
    for (size_t i = 0, j = steps_, k = 2 * steps_; i < steps_; ++i, ++j, ++k) {
      if (from[i] == 0) continue;
      const double count = into[i] + from[i];
      if (is_sum()) {
        CompensatedSum sum{into[j], into[k]};
        sum.Add({from[j], from[k]});
        into[j] = sum.sum;
        into[k] = sum.error;
      } else if (!is_count()) {
        const double gap = from[j] - into[j];
        const double share = from[i] / count;
        into[j] += gap * share;
        into[k] += from[k] + gap * (into[i] * share) * gap;
      }
      into[i] = count;
    }
  }

  // Leaves the result in the first plane.
  void Finish(double* state) const {
    if (is_extreme()) return;
    for (size_t i = 0; i < steps_; ++i) state[i] = state[i] == 0 ? kAbsent : ResultAt(state + i);
  }

 private:
  bool is_sum() const { return aggregation_ == kSum || aggregation_ == kAvg; }
  bool is_count() const { return aggregation_ == kCount || aggregation_ == kGroup; }
  bool is_extreme() const { return aggregation_ == kMin || aggregation_ == kMax; }

  double ResultAt(const double* state) const {
    const double count = state[0];
    if (is_count()) return aggregation_ == kCount ? count : 1;
    if (is_sum()) {
      const double total = CompensatedSum{state[steps_], state[2 * steps_]}.total();
      return aggregation_ == kSum ? total : total / count / scale_;
    }
    const double variance = state[2 * steps_] / count;
    return aggregation_ == kStdvar ? variance : std::sqrt(variance);
  }

  Aggregation aggregation_;
  size_t steps_;
  double scale_;
};

Result<std::unique_ptr<Table>> Accumulate(const Scope& scope, const Operator& input,
                                          const Groups& groups, const Accumulator& accumulator,
                                          GroupSums* histograms = nullptr) {
  VARVE_ASSIGN(Partials partials,
               Partials::Make(scope, input, groups, [&](size_t) { return accumulator.size(); }));
  VARVE_TRY(partials.Run([&](size_t series, std::span<double> row, const Partials::Slot& slot) {
    if (series == slot.first_series) accumulator.Start(partials.state(slot));
    if (histograms != nullptr) histograms->Take(slot, row);
    accumulator.Fold(row, partials.state(slot));
  }));
  auto table = std::make_unique<Table>(scope);
  for (size_t group = 0; group < groups.size(); ++group) {
    const Partials::Slot* slot = partials.first(group);
    double* const state = partials.state(*slot);
    while ((slot = partials.next(slot)) != nullptr) accumulator.Merge(partials.state(*slot), state);
    accumulator.Finish(state);
    table->Add({}, state);
    if (histograms != nullptr) {
      histograms->Finish(partials, group, table->row(group), table->histograms());
    }
    VARVE_TRY(scope.context.Tick(accumulator.size()));
  }
  table->Keep(partials.TakeStates());
  return table;
}

// A mean is infinite if a value is, or if only the sum overflowed. A second pass tells which.
Status RepairOverflow(const Scope& scope, const Operator& input, const Groups& groups,
                      const Table& means) {
  std::unique_ptr<Table> scaled;
  for (size_t group = 0; group < groups.size(); ++group) {
    const std::span<double> row = means.row(group);
    for (size_t step = 0; step < row.size(); ++step) {
      if (!std::isinf(row[step])) continue;
      if (scaled == nullptr) {
        VARVE_ASSIGN(scaled, Accumulate(scope, input, groups, {kAvg, row.size(), kOverflowGuard}));
      }
      row[step] = scaled->row(group)[step];
    }
  }
  return {};
}

}  // namespace

Result<std::unique_ptr<Table>> FoldGroups(const Scope& scope, const Operator& input,
                                          const Groups& groups, Aggregation aggregation,
                                          size_t position) {
  std::optional<GroupSums> histograms;
  if (scope.context.sees_histograms() && (aggregation == kSum || aggregation == kAvg)) {
    histograms.emplace(scope, input, aggregation == kAvg, position);
  }
  VARVE_ASSIGN(auto table, Accumulate(scope, input, groups, {aggregation, scope.grid.steps, 1},
                                      histograms ? &*histograms : nullptr));
  if (aggregation == kAvg) VARVE_TRY(RepairOverflow(scope, input, groups, *table));
  return table;
}

Result<Row> CountPoints(const Scope& scope, const Operator& input) {
  VARVE_ASSIGN(const OperatorPtr counts, Aggregate(scope, input, {.only = true}, kCount));
  Row row = scope.NewRow(kAbsent);
  if (counts->size() != 0) VARVE_TRY(counts->NewCursor()->Read(0, row));
  return row;
}

Result<OperatorPtr> Aggregate(const Scope& scope, const Operator& input, const LabelFilter& filter,
                              Aggregation aggregation, size_t position) {
  Grouping grouping(filter);
  VARVE_ASSIGN(const Groups groups, Groups::Of(scope.context, input, grouping));
  VARVE_ASSIGN(auto table, FoldGroups(scope, input, groups, aggregation, position));
  for (size_t group = 0; group < groups.size(); ++group) {
    table->entries()[group].labels =
        grouping.Project(input.labels(groups.first_of(group)), scope.context.labels());
    VARVE_TRY(scope.context.Tick(50));
  }
  table->set_one_name(input.shape().one_name || !grouping.keeps_name());
  return table;
}

Result<OperatorPtr> AggregateQuantile(const Scope& scope, const Operator& input,
                                      const LabelFilter& filter, const Row& quantiles) {
  Context& context = scope.context;
  VARVE_ASSIGN(const auto rows, Table::Collect(scope, input));
  Grouping grouping(filter);
  VARVE_ASSIGN(Groups groups, Groups::Of(context, *rows, grouping));
  groups.ListMembers();
  auto table = std::make_unique<Table>(scope);
  QuantileFinder finder(context.memory());
  Array<double> column(context.memory(), rows->size());
  for (size_t group = 0; group < groups.size(); ++group) {
    const LabelSet labels =
        grouping.Project(rows->labels(groups.first_of(group)), context.labels());
    VARVE_ASSIGN(double* const out, table->AddEmpty(labels));
    for (size_t step = 0; step < scope.grid.steps; ++step) {
      size_t count = 0;
      for (const uint32_t member : groups.members(group)) {
        column[count] = rows->row(member)[step];
        count += !IsAbsent(column[count]);
      }
      if (count != 0) out[step] = finder.Find(quantiles[step], {column.data(), count});
      VARVE_TRY(context.Tick(10 * groups.members(group).size()));
    }
  }
  return table;
}

Result<OperatorPtr> CountValues(const Scope& scope, const Operator& input, LabelFilter filter,
                                std::string_view label_name) {
  // The value takes the place of any label of that name, and is left out where that one would be.
  const bool listed = std::erase(filter.names, label_name) != 0;
  if (!filter.only) {
    filter.names.emplace_back(label_name);
    if (listed || label_name == engine::kNameLabel) return Aggregate(scope, input, filter, kCount);
  }
  LabelStore& store = scope.context.labels();
  Grouping grouping(filter);
  VARVE_ASSIGN(Groups groups, Groups::Of(scope.context, input, grouping));
  groups.ListMembers();
  auto table = std::make_unique<Table>(scope);
  const std::unique_ptr<Cursor> cursor = input.NewCursor();
  Row row = scope.NewRow();
  for (size_t group = 0; group < groups.size(); ++group) {
    const LabelSet labels = grouping.Project(input.labels(groups.first_of(group)), store);
    std::unordered_map<uint64_t, double*> counts_of;
    std::unordered_map<std::string, double*> counts_of_histogram;
    for (const uint32_t member : groups.members(group)) {
      VARVE_TRY(cursor->Read(member, row));
      for (size_t step = 0; step < row.size(); ++step) {
        if (IsAbsent(row[step])) continue;
        const double value = std::isnan(row[step]) ? NAN : row[step];
        const std::string histogram = IsHistogram(row[step]) ? Spell(HistogramOf(row[step])) : "";
        double*& counts = histogram.empty() ? counts_of[std::bit_cast<uint64_t>(value)]
                                            : counts_of_histogram[histogram];
        if (counts == nullptr) {
          const engine::Label label =
              store.NewLabel(label_name, histogram.empty() ? SpellDecimal(value) : histogram);
          VARVE_ASSIGN(counts, table->AddEmpty(store.With(labels, label)));
          VARVE_TRY(scope.context.Tick(row.size() + 200));
        }
        counts[step] = IsAbsent(counts[step]) ? 1 : counts[step] + 1;
      }
    }
  }
  return table;
}

}  // namespace varve::query
