#include "compression/entropy_coder.h"

// The loops here are scalar, but made of variable shifts, which newer processors do much faster.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "compression/entropy_coder.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace varve::compression::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// Calls visit(slot, token, rank) for each slot of the table in order. A token with n slots ranks
// them n to 2n - 1, and they lie scattered over the table.
template <typename Visit>
HWY_NOINLINE void ForEachSlot(const TokenHistogram& histogram, const Visit visit) {
  const unsigned size = histogram.table_slots();
  const unsigned stride = size / 2 + size / 8 + 3;  // Odd, so it reaches every slot.
  std::array<uint8_t, kMaxTableSlots> owners;
  std::array<uint32_t, kTokenCount> next_rank;
  unsigned position = 0;
  for (const auto [token, slots] : histogram.shares()) {
    next_rank[token] = slots;
    for (unsigned i = 0; i < slots; ++i, position += stride) owners[position & (size - 1)] = token;
  }
  for (unsigned slot = 0; slot < size; ++slot) visit(slot, owners[slot], next_rank[owners[slot]]++);
}

// What the decoder reads in one round of the states.
struct Round {
  uint64_t bits;
  unsigned width;
};

// An encoder's state is table_slots() more than the slot that the decoder will be at.
class EncodingTable {
 public:
  explicit EncodingTable(const TokenHistogram& histogram) {
    int start = 0;
    for (const auto [token, slots] : histogram.shares()) {
      const unsigned most_bits = histogram.table_log() + 1 - std::bit_width(slots);
      rules_[token] = {(most_bits << 16) - (slots << most_bits), start - slots};
      start += slots;
    }
    const unsigned size = histogram.table_slots();
    ForEachSlot(histogram, [this, size](unsigned slot, unsigned token, int rank)
                               HWY_ATTR { states_[rules_[token].rank_bias + rank] = size + slot; });
  }

  // Moves the low bits of `state` to the front of `round` until one of the token's ranks is left.
  HWY_INLINE void Step(uint8_t token, uint32_t& state, Round& round) const {
    const Rule rule = rules_[token];
    const unsigned shed = (state + rule.width_bias) >> 16;
    round.bits = round.bits << shed | LowBits(state, shed);
    round.width += shed;
    state = states_[rule.rank_bias + static_cast<int>(state >> shed)];
  }

 private:
  struct Rule {
    uint32_t width_bias;  // Added to a state, gives the count of bits to shed in the high half.
    int32_t rank_bias;    // Added to a rank, gives its place in states_.
  };

  std::array<Rule, kTokenCount> rules_;
  std::array<uint16_t, kMaxTableSlots> states_;
};

// Calls visit(i) for each token that has extra bits.
template <typename Visit>
HWY_INLINE void ForEachWideToken(const TokenArray& tokens, size_t count, const Visit& visit) {
  const hn::CappedTag<uint8_t, kTokenPadding> d;
  for (size_t i = 0; i < count; i += hn::Lanes(d)) {
    const auto rank = hn::Sub(hn::LoadU(d, &tokens[i]), hn::Set(d, kZeroToken - kExactTokens));
    const auto is_wide = hn::Gt(rank, hn::Set(d, 2 * kExactTokens - 1));
    const auto in_block = hn::FirstN(d, std::min(count - i, hn::Lanes(d)));
    uint64_t places = 0;
    hn::StoreMaskBits(d, hn::And(is_wide, in_block), reinterpret_cast<uint8_t*>(&places));
    for (; places != 0; places &= places - 1) visit(i + std::countr_zero(places));
  }
}

constexpr size_t RoundCount(size_t tokens) { return (tokens + kStates - 1) / kStates; }

// Kept out of line, and given its own writer, so that its state stays in registers.
HWY_NOINLINE BitWriter WriteTokens(const TokenHistogram& histogram, const TokenArray& tokens,
                                   size_t count, const BitWriter& start) {
  const EncodingTable table(histogram);
  std::array<uint32_t, kStates> states;
  states.fill(histogram.table_slots());

  // The decoder undoes the steps in reverse, so they are taken last to first and written after.
  std::array<Round, RoundCount(kMaxBlockValues)> rounds;
  for (size_t index = RoundCount(count); index-- > 0;) {
    Round round{};
    for (size_t i = kStates; i-- > 0;) table.Step(tokens[index * kStates + i], states[i], round);
    rounds[index] = round;
  }

  BitWriter writer = start;
  for (const uint32_t state : states) {
    writer.Put(state - histogram.table_slots(), histogram.table_log());
  }
  // The last round's bits would only lead to states that are never used.
  for (size_t i = 0; i + 1 < RoundCount(count); ++i) writer.Put(rounds[i].bits, rounds[i].width);
  return BitWriter(writer);
}

void WriteStream(const TokenHistogram& histogram, Words values, int64_t centre, unsigned shift,
                 const TokenArray& tokens, Bytes& out) {
  BitWriter header_writer(out, kMaxStreamBytes);
  histogram.Write(header_writer);
  BitWriter writer = WriteTokens(histogram, tokens, values.size(), header_writer);
  if (histogram.HasWideTokens()) {
    ForEachWideToken(tokens, values.size(), [&](size_t i) HWY_ATTR {
      const unsigned width = kBuckets.extra_bits[tokens[i]];
      writer.PutWide(LowBits(WrappingSub(values[i], centre) >> shift, width), width);
    });
  }
  writer.Finish();
}

// Where the decoder goes from one slot: to `base` plus the next `width` bits.
struct Transition {
  uint8_t token;
  uint8_t width;
  uint16_t base;
};
using DecodingTable = std::array<Transition, kMaxTableSlots>;

HWY_INLINE void BuildDecodingTable(const TokenHistogram& histogram, DecodingTable& table) {
  // By table_log and rank. A rank is widened until it is a state again.
  static constexpr auto kTransitions = [] {
    std::array<std::array<Transition, 2 * kMaxTableSlots>, kMaxTableLog - kMinTableLog + 1> all{};
    for (unsigned log = kMinTableLog; log <= kMaxTableLog; ++log) {
      for (unsigned rank = 1; rank < 2U << log; ++rank) {
        Transition& transition = all[log - kMinTableLog][rank];
        transition.width = log + 1 - std::bit_width(rank);
        transition.base = (rank << transition.width) - (1U << log);
      }
    }
    return all;
  }();
  const auto& transitions = kTransitions[histogram.table_log() - kMinTableLog];
  ForEachSlot(histogram, [&](unsigned slot, uint8_t token, unsigned rank) HWY_ATTR {
    table[slot] = transitions[rank];
    table[slot].token = token;
  });
}

// Kept out of line, and given its own reader, so that all of its state fits in registers.
HWY_NOINLINE BitReader ReadTokens(const DecodingTable& table, unsigned table_log, BitReader reader,
                                  size_t count, TokenArray& tokens) {
  std::array<size_t, kStates> states;
  for (size_t& state : states) state = reader.Get(table_log);
  uint8_t* round = tokens.data();
  for (const uint8_t* last = round + (RoundCount(count) - 1) * kStates; round != last;
       round += kStates) {
    uint64_t window = reader.Peek();
    for (size_t i = 0; i < kStates; ++i) {
      const Transition& transition = table[states[i]];
      round[i] = transition.token;
      const unsigned width = transition.width;
      states[i] = transition.base + LowBits(window, width);
      window >>= width;
      reader.Skip(width);
    }
  }
  for (size_t i = 0; i < kStates; ++i) round[i] = table[states[i]].token;
  return reader;
}

// Adds to each value its offset's bits from `shift` up.
bool ReadStream(WireReader& in, unsigned shift, MutableWords values) {
  BitReader header_reader(in);
  TokenHistogram histogram;
  if (!histogram.Read(header_reader)) return false;
  DecodingTable table;
  BuildDecodingTable(histogram, table);
  TokenArray tokens;
  BitReader reader = ReadTokens(table, histogram.table_log(), header_reader, values.size(), tokens);
  if (histogram.HasWideTokens()) {
    ForEachWideToken(tokens, values.size(), [&](size_t i) HWY_ATTR {
      const uint8_t token = tokens[i];
      const uint64_t high = kBuckets.lowest[token] + reader.GetWide(kBuckets.extra_bits[token]);
      // add_tokens takes every token for an exact one.
      values[i] =
          WrappingAdd(values[i], static_cast<int64_t>((high - token + kZeroToken) << shift));
    });
  }
  Simd().add_tokens(values, tokens.data(), shift);
  return reader.Finish(in);
}

}  // namespace
}  // namespace varve::compression::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace varve::compression {
namespace {

// How many low bits of the offsets are noise: so many that about a fifth of the offsets have no
// others. Packing them costs next to no space, and leaves few tokens, nearly all exact.
unsigned NoiseBits(Words values, int64_t centre) {
  constexpr size_t kSampleValues = 64;
  std::array<uint8_t, 64> counts_by_width{};
  size_t sampled = 0;
  for (size_t i = 0; i < values.size(); i += values.size() / kSampleValues | 1, ++sampled) {
    const int64_t offset = WrappingSub(values[i], centre);
    ++counts_by_width[std::bit_width(static_cast<uint64_t>(offset ^ (offset >> 63)))];
  }
  unsigned bits = 0;
  for (size_t within = counts_by_width[0]; within < sampled / 5 && bits < kMaxPackedWidth;) {
    within += counts_by_width[++bits];
  }
  return bits;
}

}  // namespace

HWY_EXPORT(WriteStream);
HWY_EXPORT(ReadStream);

EntropyEncoder::EntropyEncoder(Words values, int64_t centre)
    : values_(values), centre_(centre), shift_(NoiseBits(values, centre)) {
  Simd().tokenize(values, centre, shift_, tokens_.data());
  std::fill_n(&tokens_[values.size()], kTokenPadding, tokens_[0]);
  const size_t bits = histogram_.Fit({tokens_.data(), values.size()});
  estimated_bytes_ = 1 + BytesForBits(values.size() * shift_) +
                     BytesForBits(bits + kStates * histogram_.table_log());
}

void EntropyEncoder::Write(Bytes& out) const {
  PutFixed<uint8_t>(shift_, out);
  Simd().pack(values_, centre_, shift_, out);
  HWY_DYNAMIC_DISPATCH(WriteStream)(histogram_, values_, centre_, shift_, tokens_, out);
}

bool ReadEntropyCoded(WireReader& in, int64_t centre, MutableWords values) {
  const unsigned shift = in.Fixed<uint8_t>();
  return shift <= kMaxPackedWidth && Simd().unpack(in, centre, shift, values) &&
         HWY_DYNAMIC_DISPATCH(ReadStream)(in, shift, values);
}

}  // namespace varve::compression
#endif
