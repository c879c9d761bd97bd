#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "query/functions/buckets.h"
#include "query/functions/calls.h"
#include "query/functions/function.h"
#include "query/histograms/estimates.h"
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

// Gives a histogram's value at one step.
struct Estimate {
  // It sets `repaired` if it had to change the counts.
  std::function<double(size_t step, std::span<Bucket> buckets, bool& repaired)> classic;
  std::function<double(size_t step, const Histogram& histogram, Estimator& estimator)> native;
};

// A series for each classic histogram, which is a set of series that differ only in `le`, and for
// each series of native ones.
class HistogramOperator final : public Operator {
 public:
  HistogramOperator(const Scope& scope, size_t position, OperatorPtr input, Estimate estimate)
      : Operator({0, input->shape().cost + 5 * input->size() * scope.grid.steps, true}),
        scope_(scope),
        position_(position),
        input_(std::move(input)),
        estimate_(std::move(estimate)),
        members_(scope.context.memory()),
        outputs_(scope.context.memory()) {}

  Status FindHistograms() {
    Context& context = scope_.context;
    const LabelFilter filter{.names = {std::string(kBoundLabel)}};
    Grouping grouping(filter);
    VARVE_ASSIGN(Groups groups, Groups::Of(context, input_->size(), [&](size_t series) {
                   const LabelSet labels = input_->labels(series);
                   return grouping.KeyOf(labels) + LabelSet{labels.name}.fingerprint();
                 }));
    groups.ListMembers();
    for (size_t group = 0; group < groups.size(); ++group) {
      Output whole{.begin = members_.size()};
      for (const uint32_t series : groups.members(group)) {
        VARVE_TRY(context.Tick(100));
        const LabelSet labels = input_->labels(series);
        const double bound = ReadBound(labels.ValueOf(kBoundLabel));
        if (!std::isnan(bound)) members_.push_back({bound, series});
        if (labels.Find(kBoundLabel) == nullptr) {
          whole.native = series;
        } else if (std::isnan(bound) || context.sees_histograms()) {
          outputs_.push_back({.labels = labels.nameless(), .native = series});
        }
      }
      whole.end = members_.size();
      if (whole.begin == whole.end && whole.native == Groups::kNone) continue;
      std::sort(members_.begin() + whole.begin, members_.end());
      whole.labels = grouping.Project(input_->labels(groups.first_of(group)), context.labels());
      outputs_.push_back(whole);
    }
    shape_.size = outputs_.size();
    return {};
  }

  LabelSet labels(size_t series) const override { return outputs_[series].labels; }

  std::unique_ptr<Cursor> NewCursor() const override {
    MemoryCount& memory = scope_.context.memory();
    return CursorOf(
        [this, room = Room{input_->NewCursor(), Array<double>(memory), Array<Bucket>(memory)}](
            size_t series, std::span<double> row) mutable -> Status {
          const Output& output = outputs_[series];
          VARVE_TRY(
              ReadClassic({members_.data() + output.begin, output.end - output.begin}, room, row));
          return output.native == Groups::kNone ? Status() : AddNative(output.native, room, row);
        });
  }

 private:
  struct Member {
    double bound;
    size_t series;
    auto operator<=>(const Member&) const = default;
  };

  struct Output {
    LabelSet labels;
    size_t begin = 0;  // Of its members.
    size_t end = 0;
    uint32_t native = Groups::kNone;  // The series whose native histograms it takes.
  };

  // What one cursor works with.
  struct Room {
    std::unique_ptr<Cursor> input;
    Array<double> values;
    Array<Bucket> buckets;
    Estimator estimator;
  };

  Status ReadClassic(std::span<const Member> members, Room& room, std::span<double> row) const {
    const size_t steps = row.size();
    if ((members.size() + 1) * steps > room.values.size()) {
      VARVE_TRY(scope_.context.CheckRoom(members.size() + 1, steps * sizeof(double)));
      room.values.resize((members.size() + 1) * steps);
    }
    for (size_t i = 0; i < members.size(); ++i) {
      VARVE_TRY(room.input->Read(members[i].series, {&room.values[i * steps], steps}));
    }
    room.buckets.resize(members.size());
    bool repaired = false;
    for (size_t step = 0; step < steps; ++step) {
      const std::span<Bucket> present =
          Gather(members, &room.values[step], steps, room.buckets.data());
      row[step] = present.empty() ? kAbsent : estimate_.classic(step, present, repaired);
    }
    if (repaired) {
      scope_.context.Inform(position_,
                            "input to histogram_quantile needed to be fixed for monotonicity" +
                                ForMetric(input_->labels(members[0].series)));
    }
    return {};
  }

  Status AddNative(size_t series, Room& room, std::span<double> row) const {
    const std::span<double> values(room.values.data(), row.size());
    VARVE_TRY(room.input->Read(series, values));
    bool has_floats = false;
    bool has_both = false;
    bool has_nan = false;
    for (size_t step = 0; step < row.size(); ++step) {
      if (!IsHistogram(values[step])) {
        has_floats |= !IsAbsent(values[step]);
      } else if (IsAbsent(row[step])) {
        row[step] = estimate_.native(step, HistogramOf(values[step]), room.estimator);
        has_nan |= room.estimator.met_nan();
      } else {
        has_both = true;
        row[step] = kAbsent;
      }
    }
    const LabelSet labels = input_->labels(series);
    if (has_floats && std::isnan(ReadBound(labels.ValueOf(kBoundLabel)))) WarnOfBound(labels);
    if (has_both) {
      scope_.context.Warn(
          position_, "vector contains a mix of classic and native histograms" + ForMetric(labels));
    }
    if (has_nan) {
      scope_.context.Inform(position_,
                            "input has NaN observations, which lie in no bucket and "
                            "rank above all others" +
                                ForMetric(labels));
    }
    return {};
  }

  // The buckets that have a count at one step. Two spellings of a bound make one bucket.
  static std::span<Bucket> Gather(std::span<const Member> members, const double* counts,
                                  size_t stride, Bucket* buckets) {
    size_t size = 0;
    for (size_t i = 0; i < members.size(); ++i) {
      const double count = counts[i * stride];
      if (IsAbsent(count) || IsHistogram(count)) continue;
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
  Array<Output> outputs_;
};

Result<OperatorPtr> OverHistograms(const Expression& argument, const Scope& scope,
                                   Estimate estimate) {
  VARVE_ASSIGN(OperatorPtr input, Plan(argument, scope));
  const bool one_name = input->shape().one_name;
  auto result = std::make_unique<HistogramOperator>(scope, argument.position, std::move(input),
                                                    std::move(estimate));
  VARVE_TRY(result->FindHistograms());
  if (one_name) return result;
  return MergeRepeats(scope, std::move(result));
}

bool IsComplete(std::span<const Bucket> buckets) { return buckets.back().upper_bound == HUGE_VAL; }

Result<OperatorPtr> OverNative(const Expression& call, const Scope& scope) {
  VARVE_ASSIGN(OperatorPtr input, Plan(call.operand(0), scope));
  return Transform(scope, std::move(input), NamePolicy::kDrop,
                   [of_histogram = call.function->of_histogram](size_t, std::span<double> row) {
                     Estimator estimator;
                     for (double& value : row) {
                       value = IsHistogram(value) ? of_histogram(HistogramOf(value), estimator)
                                                  : kAbsent;
                     }
                   });
}

}  // namespace

Result<OperatorPtr> PlanHistogramQuantile(const Expression& call, const Scope& scope) {
  VARVE_ASSIGN(Row row, PlanQuantiles(call.operand(0), scope));
  const std::shared_ptr<const Row> quantiles = Share(std::move(row));
  const auto classic = [=](size_t step, std::span<Bucket> buckets, bool& repaired) -> double {
    const double q = (*quantiles)[step];
    if (const auto result = QuantileOutOfRange(q)) return *result;
    if (!IsComplete(buckets)) return NAN;
    repaired |= ForceMonotonic(buckets);
    return BucketQuantile(q, buckets);
  };
  const auto native = [=](size_t step, const Histogram& histogram, Estimator& estimator) {
    const double q = (*quantiles)[step];
    const std::optional<double> result = QuantileOutOfRange(q);
    return result ? *result : estimator.Quantile(q, histogram);
  };
  return OverHistograms(call.operand(1), scope, {classic, native});
}

Result<OperatorPtr> PlanHistogramFraction(const Expression& call, const Scope& scope) {
  VARVE_ASSIGN(Row lower, PlanScalar(call.operand(0), scope));
  VARVE_ASSIGN(Row upper, PlanScalar(call.operand(1), scope));
  const std::shared_ptr<const Row> lowers = Share(std::move(lower));
  const std::shared_ptr<const Row> uppers = Share(std::move(upper));
  const auto classic = [=](size_t step, std::span<Bucket> buckets, bool&) -> double {
    return IsComplete(buckets) ? BucketFraction((*lowers)[step], (*uppers)[step], buckets) : NAN;
  };
  const auto native = [=](size_t step, const Histogram& histogram, Estimator& estimator) {
    return estimator.Fraction((*lowers)[step], (*uppers)[step], histogram);
  };
  return OverHistograms(call.operand(2), scope, {classic, native});
}

Result<OperatorPtr> PlanOfTotals(const Expression& call, const Scope& scope) {
  return OverNative(call, {scope.context, scope.grid, true});
}

Result<OperatorPtr> PlanOfBuckets(const Expression& call, const Scope& scope) {
  return OverNative(call, scope);
}

}  // namespace varve::query
