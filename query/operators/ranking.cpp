#include <algorithm>
#include <cmath>

#include "engine/base/error.h"
#include "query/kernels/rows.h"
#include "query/operators/aggregate.h"
#include "query/operators/partials.h"
#include "query/syntax/literals.h"

namespace varve::query {
namespace {

// bottomk negates its values, so the larger always wins.
struct Contender {
  double value;
  uint64_t series;
};

// Whether one contender ranks before another. NaN comes last. For one thread.
class Ranking {
 public:
  explicit Ranking(const Operator& input) : input_(&input) {}

  bool operator()(const Contender& a, const Contender& b) {
    if (a.value > b.value) return true;
    if (a.value < b.value) return false;
    if (std::isnan(a.value) != std::isnan(b.value)) return std::isnan(b.value);
    // Series that tie at one step mostly tie at the next.
    if (const std::pair tie(a.series, b.series); tie != last_tie_) {
      last_tie_ = tie;
      last_verdict_ = input_->labels(a.series) < input_->labels(b.series);
    }
    return last_verdict_;
  }

 private:
  const Operator* input_;
  std::pair<uint64_t, uint64_t> last_tie_;
  bool last_verdict_ = false;
};

// A slot's state. For each step it has a heap with the worst contender on top, the heap's size,
// and the bar: the value to reach once the heap is full, and NaN before.
class Leaders {
 public:
  static size_t SizeFor(size_t steps, size_t capacity) { return 2 * steps * (1 + capacity); }

  Leaders(double* state, size_t steps, size_t capacity)
      : steps_(steps),
        capacity_(capacity),
        bars_(state),
        sizes_(reinterpret_cast<uint64_t*>(state + steps)),
        heaps_(reinterpret_cast<Contender*>(state + 2 * steps)) {}

  void Start() {
    std::fill_n(bars_, steps_, NAN);
    std::fill_n(sizes_, steps_, 0);
  }

  const double* bars() const { return bars_; }
  std::span<Contender> heap(size_t step) const { return {heaps_ + step * capacity_, sizes_[step]}; }

  void Offer(size_t step, Contender contender, size_t wanted, Ranking& ranking) {
    if (sizes_[step] < wanted) {
      ++sizes_[step];
    } else if (wanted != 0 && ranking(contender, heap(step).front())) {
      std::ranges::pop_heap(heap(step), std::ref(ranking));
    } else {
      return;
    }
    heap(step).back() = contender;
    std::ranges::push_heap(heap(step), std::ref(ranking));
    if (sizes_[step] == wanted) bars_[step] = heap(step).front().value;
  }

 private:
  size_t steps_;
  size_t capacity_;
  double* bars_;
  uint64_t* sizes_;
  Contender* heaps_;
};

// How many series to keep at each step.
Result<Array<size_t>> ReadCounts(const Scope& scope, const Row& counts) {
  Array<size_t> wanted(scope.context.memory(), counts.size());
  for (size_t step = 0; step < counts.size(); ++step) {
    const double count = counts[step];
    if (std::isnan(count)) return Status(StatusCode::kUnprocessable, "Parameter value is NaN");
    if (count >= 0x1p63) {
      return Error(StatusCode::kUnprocessable, "Scalar value {} overflows int64",
                   SpellValue(count));
    }
    wanted[step] = count < 1 ? 0 : static_cast<size_t>(count);
  }
  return wanted;
}

}  // namespace

Result<OperatorPtr> SelectRanked(const Scope& scope, const Operator& input,
                                 const LabelFilter& filter, const Row& counts, bool largest) {
  Context& context = scope.context;
  const size_t steps = scope.grid.steps;
  VARVE_ASSIGN(const Array<size_t> wanted, ReadCounts(scope, counts));
  const size_t most = std::ranges::max(wanted);
  Grouping grouping(filter);
  VARVE_ASSIGN(const Groups groups, Groups::Of(context, input, grouping));
  VARVE_ASSIGN(Partials partials, Partials::Make(scope, input, groups, [&](size_t members) {
                 return Leaders::SizeFor(steps, std::min(most, members));
               }));
  const auto leaders_of = [&](const Partials::Slot& slot) {
    return Leaders(partials.state(slot), steps, std::min<size_t>(most, slot.members));
  };

  const Row minus_one = scope.NewRow(-1);
  VARVE_TRY(partials.Run([&, ranking = Ranking(input)](size_t series, std::span<double> row,
                                                       const Partials::Slot& slot) mutable {
    Leaders leaders = leaders_of(slot);
    if (series == slot.first_series) leaders.Start();
    if (!largest) Combine({BinaryOp::kMultiply}, row.data(), minus_one.data(), row);
    for (size_t step = 0; (step = FindContender(row, leaders.bars(), step)) < steps; ++step) {
      leaders.Offer(step, {row[step], series}, wanted[step], ranking);
    }
  }));

  auto table = std::make_unique<Table>(scope);
  table->set_one_name(input.shape().one_name);
  Array<uint32_t> row_of(context.memory(), input.size(), Groups::kNone);
  Array<Contender> finalists(context.memory());
  Ranking ranking(input);
  for (size_t group = 0; group < groups.size(); ++group) {
    for (size_t step = 0; step < steps; ++step) {
      finalists.resize(0);
      for (const auto* slot = partials.first(group); slot != nullptr; slot = partials.next(slot)) {
        for (const Contender& leader : leaders_of(*slot).heap(step)) finalists.push_back(leader);
      }
      const std::span winners(finalists.data(), std::min(wanted[step], finalists.size()));
      std::ranges::partial_sort(finalists, finalists.data() + winners.size(), std::ref(ranking));
      for (const auto [value, series] : winners) {
        if (row_of[series] == Groups::kNone) {
          row_of[series] = table->size();
          VARVE_TRY(table->AddEmpty(input.labels(series)).status());
        }
        table->row(row_of[series])[step] = largest ? value : -value;
      }
      VARVE_TRY(context.Tick(50 * finalists.size() + 10));
    }
  }
  return table;
}

}  // namespace varve::query
