#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "query/functions/buckets.h"
#include "query/functions/calls.h"
#include "query/kernels/arithmetic.h"
#include "query/kernels/rows.h"
#include "query/operators/transform.h"
#include "query/planner.h"
#include "query/runtime/groups.h"
#include "query/runtime/table.h"
#include "query/syntax/literals.h"

namespace varve::query {
namespace {

constexpr std::string_view kBoundLabel = "le";

// NaN if the text is no number.
double ReadBound(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  double bound = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), bound);
  return error == std::errc() && end == text.end() ? bound : NAN;
}

std::string ForMetric(const LabelSet& labels) {
  return labels.name == nullptr ? "" : " for metric name " + Excerpt(labels.name->value);
}

// A series for each classic histogram: for each set of series that differ only in `le`.
class HistogramOperator final : public Operator {
 public:
  // Gives a histogram's value at one step. It sets `repaired` if it had to change the counts.
  using Estimate = std::function<double(size_t step, std::span<Bucket> buckets, bool& repaired)>;

  HistogramOperator(const Scope& scope, size_t position, OperatorPtr input, Estimate estimate)
      : Operator({0, input->shape().cost + 5 * input->size() * scope.grid.steps, true}),
        scope_(scope),
        position_(position),
        input_(std::move(input)),
        estimate_(std::move(estimate)),
        members_(scope.context.memory()),
        histograms_(scope.context.memory()) {}

  Status FindHistograms() {
    Context& context = scope_.context;
    const LabelFilter filter{.names = {std::string(kBoundLabel)}};
    Grouping grouping(filter);
    VARVE_ASSIGN(Groups groups, Groups::Of(context, input_->size(), [&](size_t series) {
                   const LabelSet labels = input_->labels(series);
                   return grouping.KeyOf(labels) + LabelSet{labels.name}.fingerprint();
                 }));
    groups.ListMembers();
    const std::unique_ptr<Cursor> cursor = input_->NewCursor();
    Row row = scope_.NewRow();
    for (size_t group = 0; group < groups.size(); ++group) {
      const size_t begin = members_.size();
      for (const uint32_t series : groups.members(group)) {
        VARVE_TRY(context.Tick(100));
        const double bound = ReadBound(input_->labels(series).ValueOf(kBoundLabel));
        if (!std::isnan(bound)) {
          members_.push_back({bound, series});
          continue;
        }
        VARVE_TRY(cursor->Read(series, row));
        if (HasPoint(row)) WarnOfBound(input_->labels(series));
      }
      if (begin == members_.size()) continue;
      std::sort(members_.begin() + begin, members_.end());
      const LabelSet labels = input_->labels(groups.first_of(group));
      histograms_.push_back({grouping.Project(labels, context.labels()), begin, members_.size()});
    }
    shape_.size = histograms_.size();
    return {};
  }

  LabelSet labels(size_t series) const override { return histograms_[series].labels; }

  std::unique_ptr<Cursor> NewCursor() const override {
    MemoryCount& memory = scope_.context.memory();
    return CursorOf(
        [this, input = input_->NewCursor(), counts = Array<double>(memory),
         buckets = Array<Bucket>(memory)](size_t series, std::span<double> row) mutable -> Status {
          const Histogram& histogram = histograms_[series];
          const std::span members(&members_[histogram.begin], histogram.end - histogram.begin);
          const size_t steps = row.size();
          if (members.size() * steps > counts.size()) {
            VARVE_TRY(scope_.context.CheckRoom(members.size(), steps * sizeof(double)));
            counts.resize(members.size() * steps);
          }
          for (size_t i = 0; i < members.size(); ++i) {
            VARVE_TRY(input->Read(members[i].series, {&counts[i * steps], steps}));
          }
          buckets.resize(members.size());
          bool repaired = false;
          for (size_t step = 0; step < steps; ++step) {
            const std::span<Bucket> present = Gather(members, &counts[step], steps, buckets.data());
            row[step] = present.empty() ? kAbsent : estimate_(step, present, repaired);
          }
          if (repaired) {
            scope_.context.Inform(
                position_, "input to histogram_quantile needed to be fixed for monotonicity" +
                               ForMetric(input_->labels(members[0].series)));
          }
          return {};
        });
  }

 private:
  struct Member {
    double bound;
    size_t series;
    auto operator<=>(const Member&) const = default;
  };

  struct Histogram {
    LabelSet labels;
    size_t begin;
    size_t end;
  };

  // The buckets that have a count at one step. Two spellings of a bound make one bucket.
  static std::span<Bucket> Gather(std::span<const Member> members, const double* counts,
                                  size_t stride, Bucket* buckets) {
    size_t size = 0;
    for (size_t i = 0; i < members.size(); ++i) {
      const double count = counts[i * stride];
      if (IsAbsent(count)) continue;
      if (size != 0 && buckets[size - 1].upper_bound == members[i].bound) {
        buckets[size - 1].count += count;
      } else {
        buckets[size++] = {members[i].bound, count};
      }
    }
    return {buckets, size};
  }

  void WarnOfBound(const LabelSet& labels) const {
    scope_.context.Warn(
        position_, fmt::format("bucket label \"le\" is missing or has a malformed value of {}{}",
                               Excerpt(labels.ValueOf(kBoundLabel)), ForMetric(labels)));
  }

  Scope scope_;
  size_t position_;
  OperatorPtr input_;
  Estimate estimate_;
  Array<Member> members_;
  Array<Histogram> histograms_;
};

Result<OperatorPtr> OverHistograms(const Expression& argument, const Scope& scope,
                                   HistogramOperator::Estimate estimate) {
  VARVE_ASSIGN(OperatorPtr input, Plan(argument, scope));
  const bool one_name = input->shape().one_name;
  auto result = std::make_unique<HistogramOperator>(scope, argument.position, std::move(input),
                                                    std::move(estimate));
  VARVE_TRY(result->FindHistograms());
  if (one_name) return result;
  return MergeRepeats(scope, std::move(result));
}

bool IsComplete(std::span<const Bucket> buckets) { return buckets.back().upper_bound == HUGE_VAL; }

}  // namespace

Result<OperatorPtr> PlanHistogramQuantile(const Expression& call, const Scope& scope) {
  VARVE_ASSIGN(Row row, PlanQuantiles(call.operand(0), scope));
  return OverHistograms(call.operand(1), scope,
                        [quantiles = Share(std::move(row))](size_t step, std::span<Bucket> buckets,
                                                            bool& repaired) -> double {
                          const double q = (*quantiles)[step];
                          if (const auto result = QuantileOutOfRange(q)) return *result;
                          if (!IsComplete(buckets)) return NAN;
                          repaired |= ForceMonotonic(buckets);
                          return BucketQuantile(q, buckets);
                        });
}

Result<OperatorPtr> PlanHistogramFraction(const Expression& call, const Scope& scope) {
  VARVE_ASSIGN(Row lower, PlanScalar(call.operand(0), scope));
  VARVE_ASSIGN(Row upper, PlanScalar(call.operand(1), scope));
  return OverHistograms(call.operand(2), scope,
                        [lowers = Share(std::move(lower)), uppers = Share(std::move(upper))](
                            size_t step, std::span<Bucket> buckets, bool&) -> double {
                          if (!IsComplete(buckets)) return NAN;
                          return BucketFraction((*lowers)[step], (*uppers)[step], buckets);
                        });
}

Result<OperatorPtr> PlanNativeOnly(const Expression& call, const Scope& scope) {
  VARVE_TRY(Plan(call.operand(0), scope).status());
  return std::make_unique<Table>(scope);
}

}  // namespace varve::query
