#include "compression/token_histogram.h"

#include <algorithm>

namespace varve::compression {
namespace {

// No number in a histogram needs a longer prefix.
constexpr unsigned kMaxPrefixBits = 9;

// Exponential Golomb code: numbers below 2^scale are the shortest.
void PutGolomb(unsigned value, unsigned scale, BitWriter& writer) {
  const unsigned biased = value + (1U << scale);
  const unsigned bits = std::bit_width(biased) - 1;
  const unsigned prefix = bits - scale;
  writer.Put((LowBits(biased, bits) * 2 + 1) << prefix, prefix + 1 + bits);
}

unsigned GetGolomb(unsigned scale, BitReader& reader) {
  const uint64_t window = reader.Peek();
  const unsigned prefix = std::countr_zero(window | 1U << kMaxPrefixBits);
  const unsigned bits = prefix + scale;
  reader.Skip(prefix + 1 + bits);
  return LowBits(window >> (prefix + 1), bits) + (1U << bits) - (1U << scale);
}

// Neighbouring tokens have like shares, so each sets the scale of the next.
unsigned ScaleAfter(unsigned slots) { return std::bit_width(slots / 2); }

// Costs are counted in whole fractions of a bit, so that every machine makes the same choices.
constexpr unsigned kUnitsPerBit = 256;

constexpr auto kLog2Units = [] {
  std::array<uint16_t, kMaxTableSlots + 1> logs{};
  for (unsigned slots = 1; slots < logs.size(); ++slots) {
    // Each squaring of the mantissa brings out the logarithm's next bit.
    unsigned log = std::bit_width(slots) - 1;
    double mantissa = static_cast<double>(slots) / (1U << log);
    for (unsigned unit = 1; unit < kUnitsPerBit; unit *= 2) {
      mantissa *= mantissa;
      log = log * 2 + (mantissa >= 2);
      if (mantissa >= 2) mantissa /= 2;
    }
    logs[slots] = log;
  }
  return logs;
}();

}  // namespace

size_t TokenHistogram::Fit(std::span<const uint8_t> tokens) {
  // Several tallies, so that a run of one token does not wait on one counter.
  constexpr size_t kTallies = 4;
  std::array<std::array<uint16_t, kTokenCount>, kTallies> tallies{};
  size_t i = 0;
  for (; i + kTallies <= tokens.size(); i += kTallies) {
    for (size_t tally = 0; tally < kTallies; ++tally) ++tallies[tally][tokens[i + tally]];
  }
  for (; i < tokens.size(); ++i) ++tallies[0][tokens[i]];

  uint8_t first = UINT8_MAX;
  uint8_t last = 0;
  for (const uint8_t token : tokens) {
    first = std::min(first, token);
    last = std::max(last, token);
  }
  std::array<uint16_t, kTokenCount> counts;
  size_t size = 0;
  for (unsigned token = first; token <= last; ++token) {
    unsigned count = 0;
    for (const auto& tally : tallies) count += tally[token];
    shares_[size].token = token;
    counts[size] = count;
    size += count != 0;
  }
  size_ = size;
  ShareSlots({counts.data(), size}, tokens.size());

  constexpr size_t kHeaderBitsPerShare = 5;
  size_t units = 0;
  for (i = 0; i < size; ++i) {
    const auto [token, slots] = shares_[i];
    units +=
        counts[i] * ((table_log_ + kBuckets.extra_bits[token]) * kUnitsPerBit - kLog2Units[slots]);
  }
  return units / kUnitsPerBit + (size + 2) * kHeaderBitsPerShare;
}

void TokenHistogram::ShareSlots(std::span<const uint16_t> counts, size_t total) {
  // A large table takes long to build, and pays only where some shares must be very small.
  const size_t commonest = *std::ranges::max_element(counts);
  const bool is_fine = counts.size() > 16 || commonest > total * 3 / 4;
  const unsigned wanted_log =
      std::bit_width(std::max(total / (is_fine ? 3 : 9), counts.size() * 3 / 2));
  table_log_ = std::clamp(wanted_log, kMinTableLog, kMaxTableLog);

  // Tokens too rare to earn a slot get one anyway. The others divide the rest, and rounding their
  // running total keeps the sum exact.
  size_t slots_left = table_slots();
  size_t count_left = total;
  size_t rare_below = 0;
  for (bool settled = false; !settled && count_left != 0;) {
    const size_t threshold = (count_left + slots_left - 1) / slots_left;
    settled = threshold <= rare_below;
    for (const size_t count : counts) {
      const bool newly_rare = count >= rare_below && count < threshold;
      slots_left -= newly_rare;
      count_left -= newly_rare ? count : 0;
    }
    rare_below = std::max(rare_below, threshold);
  }
  size_t running_count = 0;
  size_t given = 0;
  for (size_t i = 0; i < counts.size(); ++i) {
    if (counts[i] < rare_below) {
      shares_[i].slots = 1;
      continue;
    }
    running_count += counts[i];
    const size_t due = (running_count * slots_left + count_left / 2) / count_left;
    shares_[i].slots = due - given;
    given = due;
  }
}

void TokenHistogram::Write(BitWriter& writer) const {
  writer.Put(table_log_ - kMinTableLog, 2);
  unsigned next_token = shares_[0].token;
  writer.Put(next_token, 8);
  unsigned scale = 0;
  for (const auto [token, slots] : shares()) {
    if (token != next_token) {
      PutGolomb(0, scale, writer);
      PutGolomb(token - next_token - 1, 0, writer);
      scale = 0;
    }
    PutGolomb(slots, scale, writer);
    scale = ScaleAfter(slots);
    next_token = token + 1;
  }
}

bool TokenHistogram::Read(BitReader& reader) {
  table_log_ = kMinTableLog + reader.Get(2);
  unsigned token = reader.Get(8);
  unsigned scale = 0;
  size_ = 0;
  for (unsigned slots_left = table_slots(); slots_left != 0; ++token) {
    unsigned slots = GetGolomb(scale, reader);
    if (slots == 0) {
      token += GetGolomb(0, reader) + 1;
      slots = GetGolomb(0, reader);
    }
    if (token >= kTokenCount || slots == 0 || slots > slots_left) return false;
    shares_[size_++] = {static_cast<uint8_t>(token), static_cast<uint16_t>(slots)};
    slots_left -= slots;
    scale = ScaleAfter(slots);
  }
  return true;
}

}  // namespace varve::compression
