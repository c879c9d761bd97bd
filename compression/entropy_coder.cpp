#include "compression/entropy_coder.h"

// The loops here are scalar, but made of variable shifts, which newer processors do much faster.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "compression/entropy_coder.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace varve::compression::HWY_NAMESPACE {
namespace {

// Value i belongs to state i % kStates. The states' look-ups overlap, and one load feeds them all.
constexpr size_t kStates = 4;
static_assert(kStates * kMaxTableLog <= kMaxPackedWidth);

// Calls visit(slot, token, rank) for each slot of the table in order. A token with n slots ranks
// them n to 2n - 1, and they lie scattered over the table.
template <typename Visit>
HWY_INLINE void ForEachSlot(const TokenHistogram& histogram, const Visit& visit) {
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
    ForEachSlot(histogram, [&](unsigned slot, unsigned token, int rank)
                               HWY_ATTR { states_[rules_[token].rank_bias + rank] = size + slot; });
  }

  // Moves the low bits of `state` to the front of `bits` until one of the token's ranks is left.
  HWY_INLINE void Step(uint8_t token, uint32_t& state, uint64_t& bits, unsigned& width) const {
    const Rule rule = rules_[token];
    const unsigned shed = (state + rule.width_bias) >> 16;
    bits = bits << shed | LowBits(state, shed);
    width += shed;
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

HWY_INLINE void WriteTokens(const TokenHistogram& histogram, std::span<const uint8_t> tokens,
                            BitWriter& writer) {
  struct Round {
    uint32_t bits;
    uint32_t width;
  };
  static_assert(kStates * kMaxTableLog <= 32);
  const EncodingTable table(histogram);
  std::array<uint32_t, kStates> states;
  states.fill(histogram.table_slots());

  // The decoder undoes the steps in reverse, so they are taken last to first and written after.
  std::array<Round, kMaxBlockValues / kStates + 1> rounds;
  const auto take_round = [&](size_t round, size_t count) HWY_ATTR {
    uint64_t bits = 0;
    unsigned width = 0;
    for (size_t i = kStates; i-- > 0;) {
      if (i < count) table.Step(tokens[round * kStates + i], states[i], bits, width);
    }
    rounds[round] = {static_cast<uint32_t>(bits), width};
  };
  const size_t whole_rounds = tokens.size() / kStates;
  take_round(whole_rounds, tokens.size() % kStates);
  for (size_t round = whole_rounds; round-- > 0;) take_round(round, kStates);

  for (const uint32_t state : states) {
    writer.Put(state - histogram.table_slots(), histogram.table_log());
  }
  for (size_t i = 0; i <= whole_rounds; ++i) writer.Put(rounds[i].bits, rounds[i].width);
}

void WriteStream(const TokenHistogram& histogram, Words values, int64_t centre,
                 const uint8_t* tokens, Bytes& out) {
  BitWriter header_writer(out, kMaxStreamBytes);
  histogram.Write(header_writer);
  BitWriter writer = header_writer;  // A copy that no other function sees stays in registers.
  WriteTokens(histogram, {tokens, values.size()}, writer);
  if (histogram.MaxExtraBits() != 0) {
    for (size_t i = 0; i < values.size(); ++i) {
      const unsigned width = kBuckets.extra_bits[tokens[i]];
      writer.PutWide(LowBits(WrappingSub(values[i], centre), width), width);
    }
  }
  writer.Finish();
}

// Yields each token less kZeroToken, which is already the offset if it has no extra bits.
HWY_INLINE void ReadTokens(const TokenHistogram& histogram, BitReader& reader, MutableWords out) {
  struct alignas(4) Slot {
    uint8_t width;
    uint8_t next;  // The next slot, less the `width` bits to read.
    int8_t token;
  };
  std::array<Slot, kMaxTableSlots> table;
  const unsigned table_log = histogram.table_log();
  ForEachSlot(histogram, [&](unsigned slot, unsigned token, unsigned rank) HWY_ATTR {
    const unsigned width = table_log + 1 - std::bit_width(rank);
    table[slot] = {static_cast<uint8_t>(width),
                   static_cast<uint8_t>((rank << width) - (1U << table_log)),
                   static_cast<int8_t>(token - kZeroToken)};
  });

  std::array<size_t, kStates> states;
  for (size_t& state : states) state = reader.Get(table_log);
  const auto read_round = [&](int64_t* tokens, size_t count) HWY_ATTR {
    uint64_t window = reader.Peek();
    for (size_t i = 0; i < kStates; ++i) {
      if (i == count) break;
      const Slot& slot = table[states[i]];
      const unsigned width = slot.width;
      states[i] = slot.next + LowBits(window, width);
      window >>= width;
      reader.Skip(width);
      tokens[i] = int64_t{slot.token};
    }
  };
  size_t i = 0;
  for (; i + kStates <= out.size(); i += kStates) read_round(out.data() + i, kStates);
  read_round(out.data() + i, out.size() - i);
}

bool ReadStream(WireReader& in, MutableWords offsets) {
  BitReader header_reader(in);
  TokenHistogram histogram;
  if (!histogram.Read(header_reader)) return false;
  BitReader reader = header_reader;  // A copy that no other function sees stays in registers.
  ReadTokens(histogram, reader, offsets);
  if (histogram.MaxExtraBits() != 0) {
    for (int64_t& offset : offsets) {
      const size_t token = offset + kZeroToken;
      offset =
          kBuckets.lowest[token] + static_cast<int64_t>(reader.GetWide(kBuckets.extra_bits[token]));
    }
  }
  return reader.Finish(in);
}

}  // namespace
}  // namespace varve::compression::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace varve::compression {

HWY_EXPORT(WriteStream);
HWY_EXPORT(ReadStream);

EntropyEncoder::EntropyEncoder(Words values, int64_t centre) : values_(values), centre_(centre) {
  Simd().tokenize(values, centre, tokens_.items.data());
  const size_t bits = histogram_.Fit(tokens_.first(values.size()));
  estimated_bytes_ = BytesForBits(bits + HWY_STATIC_DISPATCH(kStates) * histogram_.table_log());
}

void EntropyEncoder::Write(Bytes& out) const {
  HWY_DYNAMIC_DISPATCH(WriteStream)(histogram_, values_, centre_, tokens_.items.data(), out);
}

bool ReadEntropyCoded(WireReader& in, MutableWords offsets) {
  return HWY_DYNAMIC_DISPATCH(ReadStream)(in, offsets);
}

}  // namespace varve::compression
#endif
