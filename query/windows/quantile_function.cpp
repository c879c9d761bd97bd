#include <algorithm>
#include <bit>
#include <cmath>

#include "query/kernels/samples.h"
#include "query/windows/range_function.h"

namespace varve::query {
namespace {

// A changing subset of some values that can name its n-th smallest: a Fenwick tree over ranks.
class RankedValues {
 public:
  explicit RankedValues(MemoryCount& memory) : sorted_(memory), ranks_(memory), tree_(memory) {}

  // The subset starts empty.
  void Reset(std::span<const double> values) {
    sorted_.resize(values.size());
    for (uint32_t i = 0; i < values.size(); ++i) sorted_[i] = {values[i], i};
    Entry* const numbers = std::partition(sorted_.begin(), sorted_.end(),
                                          [](const Entry& e) { return std::isnan(e.value); });
    std::ranges::sort(numbers, sorted_.end(), {}, &Entry::value);
    ranks_.resize(values.size());
    for (uint32_t rank = 0; rank < values.size(); ++rank) ranks_[sorted_[rank].index] = rank;
    tree_.resize(values.size() + 1);
    std::ranges::fill(tree_, 0);
  }

  void Change(size_t index, int by) {
    for (size_t i = ranks_[index] + size_t{1}; i < tree_.size(); i += i & -i) tree_[i] += by;
  }

  double Nth(size_t n) const {
    size_t rank = 0;
    for (size_t stride = std::bit_floor(sorted_.size()); stride != 0; stride /= 2) {
      if (rank + stride >= tree_.size() || tree_[rank + stride] > n) continue;
      rank += stride;
      n -= tree_[rank];
    }
    return sorted_[rank].value;
  }

 private:
  struct Entry {
    double value;
    uint32_t index;
  };

  Array<Entry> sorted_;
  Array<uint32_t> ranks_;
  Array<uint32_t> tree_;
};

class QuantileFunction final : public RangeFunction {
 public:
  QuantileFunction(MemoryCount& memory, const double* quantiles)
      : quantiles_(quantiles), finder_(memory), ranked_(memory) {}

  // Sorting costs a sample about as much as this many selections do.
  void Prepare(Windows windows, std::span<const Timestamp> times) override {
    constexpr size_t kMaxOverlap = 48;
    size_t total = 0;
    for (size_t i = 0; i < windows.ends.size(); ++i) total += windows.ends[i] - windows.begins[i];
    slides_ = total > kMaxOverlap * times.size();
  }

  void Evaluate(Windows windows, engine::NumericSamples samples, std::span<double> out) override {
    if (slides_) ranked_.Reset(samples.values);
    size_t removed = 0;
    size_t added = 0;
    for (size_t i = 0; i < out.size(); ++i) {
      const size_t begin = windows.begins[i];
      const size_t end = windows.ends[i];
      const double q = quantiles_[windows.first_step + i];
      if (begin == end) {
        out[i] = kAbsent;
      } else if (!slides_ || QuantileOutOfRange(q)) {
        out[i] = finder_.Find(q, samples.values.subspan(begin, end - begin));
      } else {
        while (added < end) ranked_.Change(added++, 1);
        while (removed < begin) ranked_.Change(removed++, -1);
        const QuantileRank rank(q, end - begin);
        out[i] = rank.Interpolate(ranked_.Nth(rank.lower), ranked_.Nth(rank.upper));
      }
    }
  }

 private:
  const double* const quantiles_;
  bool slides_ = false;
  QuantileFinder finder_;
  RankedValues ranked_;
};

}  // namespace

std::unique_ptr<RangeFunction> NewQuantile(const Scope& scope, const double* parameter) {
  return std::make_unique<QuantileFunction>(scope.context.memory(), parameter);
}

}  // namespace varve::query
