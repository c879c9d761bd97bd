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
HWY_INLINE void ForEachSlot(const TokenHistogram& histogram,
                            std::array<uint8_t, kMaxTableSlots>& owners, const Visit& visit) {
  const unsigned size = histogram.table_slots();
  const unsigned stride = size / 2 + size / 8 + 3;  // Odd, so it reaches every slot.
  std::array<uint32_t, kTokenCount> next_rank;
  unsigned position = 0;
  for (const auto [token, slots] : histogram.shares()) {
    next_rank[token] = slots;
    for (unsigned i = 0; i < slots; ++i, position += stride) owners[position & (size - 1)] = token;
  }
  for (unsigned slot = 0; slot < size; ++slot) visit(slot, owners[slot], next_rank[owners[slot]]++);
}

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
    std::array<uint8_t, kMaxTableSlots> owners;
    ForEachSlot(histogram, owners, [&](unsigned slot, unsigned token, int rank) HWY_ATTR {
      states_[rules_[token].rank_bias + rank] = size + slot;
    });
  }

  // Moves the low bits of `state` to the front of `bits` until one of the token's ranks is left.
  HWY_INLINE void Step(uint8_t token, uint32_t& state, uint64_t& bits) const {
    const Rule rule = rules_[token];
    const unsigned shed = (state + rule.width_bias) >> 16;
    bits = bits << shed | LowBits(state, shed);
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

HWY_INLINE void WriteTokens(const TokenHistogram& histogram, const TokenArray& tokens, size_t count,
                            BitWriter& writer) {
  const EncodingTable table(histogram);
  std::array<uint32_t, kStates> states;
  states.fill(histogram.table_slots());

  // The decoder undoes the steps in reverse, so they are taken last to first and written after.
  // A round holds its bits under a leading one.
  std::array<uint64_t, RoundCount(kMaxBlockValues)> rounds;
  for (size_t round = RoundCount(count); round-- > 0;) {
    uint64_t bits = 1;
    for (size_t i = kStates; i-- > 0;) table.Step(tokens[round * kStates + i], states[i], bits);
    rounds[round] = bits;
  }

  for (const uint32_t state : states) {
    writer.Put(state - histogram.table_slots(), histogram.table_log());
  }
  // The last round's bits would only lead to states that are never used.
  for (const uint64_t bits : std::span(rounds).first(RoundCount(count) - 1)) {
    const unsigned width = std::bit_width(bits) - 1;
    writer.Put(LowBits(bits, width), width);
  }
}

void WriteStream(const TokenHistogram& histogram, Words values, int64_t centre, unsigned shift,
                 const TokenArray& tokens, Bytes& out) {
  BitWriter header_writer(out, kMaxStreamBytes);
  histogram.Write(header_writer);
  BitWriter writer = header_writer;  // A copy that no other function sees stays in registers.
  WriteTokens(histogram, tokens, values.size(), writer);
  if (histogram.HasWideTokens()) {
    ForEachWideToken(tokens, values.size(), [&](size_t i) HWY_ATTR {
      const unsigned width = kBuckets.extra_bits[tokens[i]];
      writer.PutWide(LowBits(WrappingSub(values[i], centre) >> shift, width), width);
    });
  }
  writer.Finish();
}

HWY_INLINE void ReadTokens(const TokenHistogram& histogram, BitReader& reader, size_t count,
                           TokenArray& tokens) {
  // By slot: its token, how many bits to read, and what to add to them to find the next slot.
  std::array<uint8_t, kMaxTableSlots> owners;
  std::array<uint8_t, kMaxTableSlots> widths;
  std::array<uint32_t, kMaxTableSlots> bases;
  const unsigned table_log = histogram.table_log();
  ForEachSlot(histogram, owners, [&](unsigned slot, unsigned, unsigned rank) HWY_ATTR {
    const unsigned width = table_log + 1 - std::bit_width(rank);
    widths[slot] = width;
    bases[slot] = (rank << width) - (1U << table_log);
  });

  std::array<uint32_t, kStates> states;
  for (uint32_t& state : states) state = reader.Get(table_log);
  uint8_t* round = tokens.data();
  for (const uint8_t* last = round + (RoundCount(count) - 1) * kStates; round != last;
       round += kStates) {
    uint64_t window = reader.Peek();
    for (size_t i = 0; i < kStates; ++i) {
      const unsigned width = widths[states[i]];
      round[i] = owners[states[i]];
      states[i] = bases[states[i]] + LowBits(window, width);
      window >>= width;
      reader.Skip(width);
    }
  }
  for (size_t i = 0; i < kStates; ++i) round[i] = owners[states[i]];
}

// Adds to each value its offset's bits from `shift` up.
bool ReadStream(WireReader& in, unsigned shift, MutableWords values) {
  BitReader header_reader(in);
  TokenHistogram histogram;
  if (!histogram.Read(header_reader)) return false;
  BitReader reader = header_reader;  // A copy that no other function sees stays in registers.
  TokenArray tokens;
  ReadTokens(histogram, reader, values.size(), tokens);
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
