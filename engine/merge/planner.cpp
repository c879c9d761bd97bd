#include "engine/merge/planner.h"

#include <algorithm>

namespace varve::engine {
namespace {

constexpr size_t kMaxInputs = 64;
constexpr size_t kBusyFanIn = 16;
constexpr size_t kQuietFanIn = 4;

// Chunks below this size count as alike, since rewriting them costs next to nothing.
constexpr uint64_t kMinWeight = 64 << 10;

// What a merge spends on a label or metric of an input, beside its text, and on a row.
constexpr uint64_t kBytesPerName = 160;
constexpr uint64_t kBytesPerRow = 16;

// A run of chunks that is weighed as the input of a merge.
class Run {
 public:
  void Add(const ChunkRecord& chunk) {
    const ChunkSummary& summary = chunk.summary;
    ++count_;
    has_draft_ |= summary.draft;
    load_.file_bytes += chunk.file_bytes;
    load_.series_bytes += summary.heaviest_series_bytes;
    load_.index_bytes += IndexBytesOf(summary);
    weight_ += std::max(chunk.file_bytes, kMinWeight);
    heaviest_ = std::max({heaviest_, chunk.file_bytes, kMinWeight});
  }

  // Whether it takes no more than one of so many `shares` of each limit.
  bool Within(const MergeLimits& limits, uint64_t shares = 1) const {
    return count_ <= kMaxInputs && load_.file_bytes * shares <= limits.file_bytes &&
           load_.series_bytes * shares <= limits.series_bytes &&
           load_.index_bytes * shares <= limits.index_bytes;
  }

  // Each merge multiplies the size of the chunk that a sample is in, which bounds how often it is
  // rewritten. A run that is `closed` can never take in more, so waiting gains nothing.
  bool WorthMerging(Urge urge, bool closed) const {
    if (urge == Urge::kFull) return count_ > 1;
    if (closed && count_ > 1 && heaviest_ * 3 <= weight_ * 2) return true;
    const size_t fan_in = urge == Urge::kBusy ? kBusyFanIn : kQuietFanIn;
    return count_ >= fan_in && heaviest_ * fan_in <= weight_ * 2;
  }

  bool has_draft() const { return has_draft_; }

 private:
  size_t count_ = 0;
  bool has_draft_ = false;
  MergeLimits load_{};
  uint64_t weight_ = 0;
  uint64_t heaviest_ = 0;
};

// The length of the longest run at the start of `chunks` that `accept` takes.
template <typename Accept>
size_t LongestRun(std::span<const MergeCandidate> chunks, const MergeLimits& limits,
                  Accept accept) {
  size_t longest = 0;
  Run run;
  for (size_t count = 0; count <= chunks.size(); ++count) {
    Run longer = run;
    if (count < chunks.size()) longer.Add(*chunks[count].record);
    const bool closed =
        count < chunks.size() && (chunks[count].damaged || (count > 0 && !longer.Within(limits)));
    if (count > 0 && accept(run, chunks[count - 1], closed)) longest = count;
    if (closed) break;
    run = longer;
  }
  return longest;
}

bool IsFinished(const ChunkRecord& chunk, const MergeLimits& limits) {
  Run alone;
  alone.Add(chunk);
  return !alone.has_draft() && !alone.Within(limits, 2);
}

}  // namespace

uint64_t IndexBytesOf(const ChunkSummary& summary) {
  return summary.names * kBytesPerName + summary.name_bytes + summary.rows * kBytesPerRow;
}

MergeLimits MergeLimits::For(uint64_t memory_bytes) {
  return {.file_bytes = uint64_t{256} << 20,
          .series_bytes = std::min(uint64_t{128} << 20, memory_bytes / 32),
          .index_bytes = memory_bytes / 5};
}

std::span<const MergeCandidate> PlanMerge(std::span<const MergeCandidate> chunks, Urge urge,
                                          const MergeLimits& limits) {
  const auto worthwhile = [urge](const Run& run, const MergeCandidate&, bool closed) {
    return run.WorthMerging(urge, closed);
  };
  for (size_t first = 0; first < chunks.size(); ++first) {
    if (IsFinished(*chunks[first].record, limits)) continue;
    const size_t count = LongestRun(chunks.subspan(first), limits, worthwhile);
    if (count > 0) return chunks.subspan(first, count);
  }
  if (urge == Urge::kBusy) return {};

  const auto ends_in_draft = [](const Run&, const MergeCandidate& last, bool) {
    return last.record->summary.draft;
  };
  for (size_t first = 0; first < chunks.size(); ++first) {
    if (!chunks[first].record->summary.draft || chunks[first].damaged) continue;
    return chunks.subspan(first, LongestRun(chunks.subspan(first), limits, ends_in_draft));
  }
  return {};
}

bool MakeAnotherDraft(std::span<const ChunkRecord> inputs, const MergeLimits& limits) {
  Run run;
  for (const ChunkRecord& input : inputs) {
    if (!input.summary.draft) return false;
    run.Add(input);
  }
  return run.Within(limits, kQuietFanIn);
}

}  // namespace varve::engine
