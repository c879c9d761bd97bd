#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <vector>

#include "server/protocol/histogram_draft.h"
#include "server/protocol/protobuf.h"

namespace varve::server {

// Reads the Histogram messages that both versions of remote write share. Reusable.
class HistogramReader {
 public:
  // Returns its time in milliseconds, or fails if its buckets do not fit its spans.
  Result<int64_t> Read(std::string_view message, HistogramDraft& out) {
    ReadFields(message);
    VARVE_TRY(CheckBucketCount(bounds_.size()));
    for (const Side& side : sides_) {
      VARVE_TRY(
          CheckBucketCount(std::max({side.spans.size(), side.deltas.size(), side.counts.size()})));
    }
    const bool has_floats =
        seen_[kFloatCount] || !sides_[0].counts.empty() || !sides_[1].counts.empty();
    out.Start(protozero::decode_zigzag32(scalars_[kSchema]), has_floats);
    out.sum = scalars_[kSum];
    out.count = scalars_[has_floats ? kFloatCount : kCount];
    out.zero_count = scalars_[has_floats ? kFloatZeroCount : kZeroCount];
    out.layout.zero_threshold = std::bit_cast<double>(scalars_[kZeroThreshold]);
    out.layout.hint = static_cast<compression::ResetHint>(scalars_[kResetHint] & 3);
    for (const int64_t bound : bounds_) out.layout.bounds.push_back(std::bit_cast<double>(bound));
    if (AddBuckets(sides_[0], true, out) && AddBuckets(sides_[1], false, out)) {
      return scalars_[kHistogramTime];
    }
    return Status(StatusCode::kInvalid,
                  "the histogram is inconsistent: its spans and its buckets differ in number");
  }

 private:
  static constexpr auto kMaxBuckets = compression::kMaxHistogramBuckets;

  // NOLINTBEGIN(performance-enum-size)
  enum HistogramField : uint32_t {
    kCount = 1,
    kFloatCount,
    kSum,
    kSchema,
    kZeroThreshold,
    kZeroCount,
    kFloatZeroCount,
    kNegativeSpan,
    kNegativeDeltas,
    kNegativeCounts,
    kPositiveSpan,
    kPositiveDeltas,
    kPositiveCounts,
    kResetHint,
    kHistogramTime,
    kCustomBounds,
  };
  enum SpanField : uint32_t { kSpanOffset = 1, kSpanLength = 2 };
  // NOLINTEND(performance-enum-size)

  struct Side {
    std::vector<std::pair<int32_t, uint32_t>> spans;
    std::vector<uint64_t> deltas;
    std::vector<int64_t> counts;
  };

  void ReadFields(std::string_view message) {
    scalars_ = {};
    seen_ = {};
    bounds_.clear();
    for (Side& side : sides_) {
      side.spans.clear();
      side.deltas.clear();
      side.counts.clear();
    }
    for (pbf_reader field = FieldsOf(message); field.next();) {
      const uint32_t tag = field.tag();
      Side& side = sides_[tag < kPositiveSpan ? 0 : 1];
      if (tag < seen_.size()) seen_[tag] = true;
      if (tag == kFloatCount || tag == kSum || tag == kZeroThreshold || tag == kFloatZeroCount) {
        scalars_[tag] = WordOf(field);
      } else if (tag < kNegativeSpan || tag == kResetHint || tag == kHistogramTime) {
        scalars_[tag] = static_cast<int64_t>(VarintOf(field));
      } else if (tag == kNegativeSpan || tag == kPositiveSpan) {
        const auto span = ReadSpan(BytesOf(field));
        if (side.spans.size() <= kMaxBuckets) side.spans.push_back(span);
      } else if (tag == kNegativeDeltas || tag == kPositiveDeltas) {
        AppendVarints(field, kMaxBuckets, side.deltas);
      } else if (tag <= kCustomBounds) {
        AppendWords(field, kMaxBuckets, tag == kCustomBounds ? bounds_ : side.counts);
      } else {
        field.skip();
      }
    }
  }

  static std::pair<int32_t, uint32_t> ReadSpan(std::string_view message) {
    std::pair<int32_t, uint32_t> span;
    for (pbf_reader field = FieldsOf(message); field.next();) {
      if (field.tag() == kSpanOffset) {
        span.first = ZigZagOf(field);
      } else if (field.tag() == kSpanLength) {
        span.second = VarintOf(field);
      } else {
        field.skip();
      }
    }
    return span;
  }

  static bool AddBuckets(const Side& side, bool negative, HistogramDraft& out) {
    const bool has_floats = out.layout.has_floats;
    const size_t size = has_floats ? side.counts.size() : side.deltas.size();
    size_t taken = 0;
    int64_t index = 0;
    uint64_t count = 0;
    for (const auto& [offset, length] : side.spans) {
      if (length > size - taken) return false;
      index += offset;
      for (const size_t end = taken + length; taken < end; ++taken) {
        count = has_floats ? side.counts[taken]
                           : count + protozero::decode_zigzag64(side.deltas[taken]);
        out.AddBucket(negative, index++, static_cast<engine::Word>(count));
      }
    }
    return taken == side.counts.size() + side.deltas.size();
  }

  std::array<int64_t, kHistogramTime + 1> scalars_{};
  std::array<bool, kHistogramTime + 1> seen_{};
  std::array<Side, 2> sides_;  // Negative, then positive.
  std::vector<int64_t> bounds_;
};

}  // namespace varve::server
