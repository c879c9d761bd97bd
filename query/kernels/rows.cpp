#include "query/kernels/rows.h"

#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "query/kernels/rows.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "query/kernels/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace varve::query::HWY_NAMESPACE {
namespace {

// The first index from `from` on at which test(lanes, index) holds, or `count`.
template <typename Test>
HWY_INLINE size_t FindFirst(size_t from, size_t count, const Test test) {
  const Wide d;
  const hn::CappedTag<double, 1> one;
  size_t i = from;
  for (; i + hn::Lanes(d) <= count; i += hn::Lanes(d)) {
    const intptr_t lane = hn::FindFirstTrue(d, test(d, i));
    if (lane >= 0) return i + lane;
  }
  while (i < count && hn::AllFalse(one, test(one, i))) ++i;
  return i;
}

bool HasPoint(std::span<const double> row) {
  return row.size() != FindFirst(0, row.size(), [=](auto d, size_t i) HWY_ATTR {
           return hn::Not(AreAbsent(d, hn::LoadU(d, &row[i])));
         });
}

bool HasGap(std::span<const double> row) {
  return row.size() != FindFirst(0, row.size(), [=](auto d, size_t i) HWY_ATTR {
           return AreAbsent(d, hn::LoadU(d, &row[i]));
         });
}

size_t FindContender(std::span<const double> row, const double* bars, size_t from) {
  return FindFirst(from, row.size(), [=](auto d, size_t i) HWY_ATTR {
    const auto value = hn::LoadU(d, &row[i]);
    return hn::Not(hn::Or(AreAbsent(d, value), hn::Lt(value, hn::LoadU(d, bars + i))));
  });
}

void Combine(Operation operation, const double* left, const double* right, std::span<double> out) {
  const auto apply = [=](auto function) HWY_ATTR {
    ForLanes(out.size(), [=](auto d, size_t i) HWY_ATTR {
      const auto a = hn::LoadU(d, left + i);
      const auto b = hn::LoadU(d, right + i);
      const auto absent = hn::Or(AreAbsent(d, a), AreAbsent(d, b));
      hn::StoreU(hn::IfThenElse(absent, Absent(d), function(d, a, b)), d, &out[i]);
    });
  };
  const auto compare = [=](auto test) HWY_ATTR {
    apply([=](auto d, auto a, auto b) HWY_ATTR {
      if (operation.yield == Operation::kBool) return hn::IfThenElseZero(test(a, b), hn::Set(d, 1));
      return hn::IfThenElse(test(a, b), operation.yield == Operation::kLeft ? a : b, Absent(d));
    });
  };
  const auto one_by_one = [=](double (*function)(double, double)) HWY_ATTR {
    for (size_t i = 0; i < out.size(); ++i) {
      out[i] = IsAbsent(left[i]) || IsAbsent(right[i]) ? kAbsent : function(left[i], right[i]);
    }
  };
  switch (operation.op) {
    case BinaryOp::kAdd:
      return apply([](auto, auto a, auto b) HWY_ATTR { return hn::Add(a, b); });
    case BinaryOp::kSubtract:
      return apply([](auto, auto a, auto b) HWY_ATTR { return hn::Sub(a, b); });
    case BinaryOp::kMultiply:
      return apply([](auto, auto a, auto b) HWY_ATTR { return hn::Mul(a, b); });
    case BinaryOp::kDivide:
      return apply([](auto, auto a, auto b) HWY_ATTR { return hn::Div(a, b); });
    case BinaryOp::kModulo:
      return one_by_one(std::fmod);
    case BinaryOp::kPower:
      return one_by_one(std::pow);
    case BinaryOp::kAtan2:
      return one_by_one(std::atan2);
    case BinaryOp::kEqual:
      return compare([](auto a, auto b) HWY_ATTR { return hn::Eq(a, b); });
    case BinaryOp::kNotEqual:
      // Ne is false for a NaN on some targets.
      return compare([](auto a, auto b) HWY_ATTR { return hn::Not(hn::Eq(a, b)); });
    case BinaryOp::kLess:
      return compare([](auto a, auto b) HWY_ATTR { return hn::Lt(a, b); });
    case BinaryOp::kLessOrEqual:
      return compare([](auto a, auto b) HWY_ATTR { return hn::Le(a, b); });
    case BinaryOp::kGreater:
      return compare([](auto a, auto b) HWY_ATTR { return hn::Gt(a, b); });
    default:
      return compare([](auto a, auto b) HWY_ATTR { return hn::Ge(a, b); });
  }
}

void KeepWhere(const double* counts, bool wanted, std::span<double> row) {
  ForLanes(row.size(), [=](auto d, size_t i) HWY_ATTR {
    const auto counted = hn::Gt(hn::LoadU(d, counts + i), hn::Zero(d));
    const auto kept = wanted ? counted : hn::Not(counted);
    hn::StoreU(hn::IfThenElse(kept, hn::LoadU(d, &row[i]), Absent(d)), d, &row[i]);
  });
}

// Adds 1 to the counts whose values are present, and returns them.
template <typename D, typename Mask>
HWY_INLINE hn::Vec<D> Count(D d, Mask absent, double* counts) {
  const auto count = hn::Add(hn::LoadU(d, counts), hn::IfThenZeroElse(absent, hn::Set(d, 1)));
  hn::StoreU(count, d, counts);
  return count;
}

void FoldCount(std::span<const double> row, double* state) {
  ForLanes(row.size(), [=](auto d, size_t i)
                           HWY_ATTR { Count(d, AreAbsent(d, hn::LoadU(d, &row[i])), state + i); });
}

void FoldSum(std::span<const double> row, double scale, double* state) {
  double* const sums = state + row.size();
  double* const errors = sums + row.size();
  ForLanes(row.size(), [=](auto d, size_t i) HWY_ATTR {
    const auto value = hn::LoadU(d, &row[i]);
    const auto absent = AreAbsent(d, value);
    Count(d, absent, state + i);
    auto sum = hn::LoadU(d, sums + i);
    auto error = hn::LoadU(d, errors + i);
    AddCompensated(hn::IfThenZeroElse(absent, hn::Mul(value, hn::Set(d, scale))), sum, error);
    hn::StoreU(sum, d, sums + i);
    hn::StoreU(error, d, errors + i);
  });
}

// Welford's method.
void FoldVariance(std::span<const double> row, double* state) {
  double* const means = state + row.size();
  double* const squares = means + row.size();
  ForLanes(row.size(), [=](auto d, size_t i) HWY_ATTR {
    const auto value = hn::LoadU(d, &row[i]);
    const auto absent = AreAbsent(d, value);
    const auto count = Count(d, absent, state + i);
    const auto old_mean = hn::LoadU(d, means + i);
    const auto delta = hn::Sub(value, old_mean);
    const auto mean = hn::Add(old_mean, hn::IfThenZeroElse(absent, hn::Div(delta, count)));
    const auto square = hn::IfThenZeroElse(absent, hn::Mul(delta, hn::Sub(value, mean)));
    hn::StoreU(mean, d, means + i);
    hn::StoreU(hn::Add(hn::LoadU(d, squares + i), square), d, squares + i);
  });
}

void FoldExtreme(std::span<const double> row, bool max, double* state) {
  ForLanes(row.size(), [=](auto d, size_t i) HWY_ATTR {
    const auto value = hn::LoadU(d, &row[i]);
    const auto best = hn::LoadU(d, state + i);
    const auto beats = max ? Beats<true>(value, best) : Beats<false>(value, best);
    hn::StoreU(hn::IfThenElse(hn::AndNot(AreAbsent(d, value), beats), value, best), d, state + i);
  });
}

}  // namespace
}  // namespace varve::query::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace varve::query {

HWY_EXPORT(HasPoint);
bool HasPoint(std::span<const double> row) {
  return !IsAbsent(row[0]) || HWY_DYNAMIC_DISPATCH(HasPoint)(row);
}

HWY_EXPORT(HasGap);
bool HasGap(std::span<const double> row) { return HWY_DYNAMIC_DISPATCH(HasGap)(row); }

HWY_EXPORT(Combine);
void Combine(Operation operation, const double* left, const double* right, std::span<double> out) {
  HWY_DYNAMIC_DISPATCH(Combine)(operation, left, right, out);
}

HWY_EXPORT(KeepWhere);
void KeepWhere(const double* counts, bool wanted, std::span<double> row) {
  HWY_DYNAMIC_DISPATCH(KeepWhere)(counts, wanted, row);
}

HWY_EXPORT(FoldCount);
void FoldCount(std::span<const double> row, double* state) {
  HWY_DYNAMIC_DISPATCH(FoldCount)(row, state);
}

HWY_EXPORT(FoldSum);
void FoldSum(std::span<const double> row, double scale, double* state) {
  HWY_DYNAMIC_DISPATCH(FoldSum)(row, scale, state);
}

HWY_EXPORT(FoldVariance);
void FoldVariance(std::span<const double> row, double* state) {
  HWY_DYNAMIC_DISPATCH(FoldVariance)(row, state);
}

HWY_EXPORT(FoldExtreme);
void FoldExtreme(std::span<const double> row, bool max, double* state) {
  HWY_DYNAMIC_DISPATCH(FoldExtreme)(row, max, state);
}

HWY_EXPORT(FindContender);
size_t FindContender(std::span<const double> row, const double* bars, size_t from) {
  return HWY_DYNAMIC_DISPATCH(FindContender)(row, bars, from);
}

}  // namespace varve::query
#endif
