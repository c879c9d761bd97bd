#include "engine/model/histogram.h"

#include <algorithm>
#include <array>
#include <cassert>
#include <cfloat>

namespace varve::engine {

double Histogram::EdgeOf(int32_t index) const {
  constexpr int kSteps = 1 << kFinestSchema;
  static const auto kRoots = [] {
    std::array<double, kSteps> roots;
    for (int step = 0; step < kSteps; ++step) roots[step] = std::exp2(step / double{kSteps});
    return roots;
  }();
  const int64_t steps = int64_t{index} << (kFinestSchema - schema);
  // The last bucket of finite values is followed by one for infinity.
  if (steps == int64_t{DBL_MAX_EXP} * kSteps) return DBL_MAX;
  return std::ldexp(kRoots[steps & (kSteps - 1)], static_cast<int>(steps >> kFinestSchema));
}

void Histogram::ListBins(std::vector<Bin>& bins) const {
  bins.clear();
  for (size_t i = 0; i < keys.size(); ++i) {
    const double count = counts()[i];
    if (count == 0) continue;
    const int32_t index = IndexOf(keys[i]);
    if (is_custom()) {
      bins.push_back({index == 0 ? -HUGE_VAL : bounds[index - 1],
                      index == std::ssize(bounds) ? HUGE_VAL : bounds[index], count, keys[i]});
      continue;
    }
    const double inner = std::max(EdgeOf(index - 1), zero_threshold);
    const double outer = std::max(EdgeOf(index), zero_threshold);
    bins.push_back(keys[i] > 0 ? Bin{inner, outer, count, keys[i]}
                               : Bin{-outer, -inner, count, keys[i]});
  }
  if (!(zero_count() > 0)) return;
  bins.insert(std::ranges::upper_bound(bins, 0, {}, &Bin::key),
              {-zero_threshold, zero_threshold, zero_count(), 0});
}

void Histogram::Pack(Bytes& out) const {
  compression::PackHistogram(*this, {reinterpret_cast<const Word*>(figures.data()), figures.size()},
                             out);
}

size_t Histogram::memory_bytes() const {
  constexpr size_t kHeapOverheadBytes = 32;
  return sizeof *this + kHeapOverheadBytes + (bounds.size() + figures.size()) * sizeof(double) +
         keys.size() * sizeof(int32_t);
}

std::pair<ValueType, Word> ToStored(double number, Bytes& text_pool) {
  if (!IsHistogram(number)) return {ValueType::kFloat, std::bit_cast<Word>(number)};
  const size_t start = text_pool.size();
  HistogramOf(number).Pack(text_pool);
  return {ValueType::kHistogram, TextWord(start, text_pool.size() - start)};
}

bool AreIdentical(double a, double b) {
  if (!IsHistogram(a) || !IsHistogram(b)) return std::bit_cast<Word>(a) == std::bit_cast<Word>(b);
  Bytes first;
  Bytes second;
  HistogramOf(a).Pack(first);
  HistogramOf(b).Pack(second);
  return first.view() == second.view();
}

Histogram& HistogramStore::Add(const Histogram& histogram) {
  used_bytes_ += histogram.memory_bytes();
  return Next() = histogram;
}

double HistogramStore::Unpack(std::string_view packed) {
  Histogram& histogram = Next();
  [[maybe_unused]] const bool sound = room_->unpacker.Read(packed);
  assert(sound);
  static_cast<HistogramLayout&>(histogram) = room_->unpacker.layout();
  const std::span<const Word> words = room_->unpacker.figures();
  histogram.figures.resize(words.size());
  std::memcpy(histogram.figures.data(), words.data(), words.size_bytes());
  if (!std::exchange(histogram.has_floats, true)) {
    for (size_t i = compression::kCountFigure; i < words.size(); ++i) {
      histogram.figures[i] = static_cast<double>(static_cast<uint64_t>(words[i]));
    }
  }
  std::ranges::transform(histogram.figures, histogram.figures.begin(), Disarmed);
  used_bytes_ += histogram.memory_bytes();
  return AsNumber(histogram);
}

Histogram& HistogramStore::Next() {
  if (!room_) room_ = std::make_unique<Room>();
  if (used_ == room_->histograms.size()) room_->histograms.emplace_back();
  return room_->histograms[used_++];
}

}  // namespace varve::engine
