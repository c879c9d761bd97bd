#include "engine/retention/previewer.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <bit>
#include <map>

#include "engine/head/head_source.h"
#include "engine/read/extent_finder.h"
#include "engine/read/scan.h"
#include "engine/retention/stage.h"

namespace varve::engine {
namespace {

using Level = PolicyPreview::Level;
using Event = PolicyPreview::Event;

// What is known of one policy.
struct Tally {
  std::vector<Level> pieces;  // One for each source that has any of its data.
  std::map<std::string, uint64_t, std::less<>> series_by_name;
};

// Counts distinct hashes. With more than it can hold, it looks at one in 2, then in 4 and so on,
// and counts each of those for so many.
class DistinctCounter {
 public:
  explicit DistinctCounter(size_t max_bytes)
      : max_size_(std::bit_floor(std::max(max_bytes / kBytesPerSlot, kLeastSlots)) / 4 * 3) {}

  // Returns what the hash adds to the count.
  uint64_t Add(uint64_t hash) {
    if (seen_.size() == max_size_) {
      weight_ *= 2;
      absl::erase_if(seen_, [this](uint64_t old) { return !IsLookedAt(old); });
    }
    return IsLookedAt(hash) && seen_.insert(hash).second ? weight_ : 0;
  }

  bool estimates() const { return weight_ > 1; }

 private:
  // With its share of the set that this one grew from.
  static constexpr size_t kBytesPerSlot = 14;
  static constexpr size_t kLeastSlots = 1 << 16;

  bool IsLookedAt(uint64_t hash) const { return (hash & (weight_ - 1)) == 0; }

  const size_t max_size_;
  uint64_t weight_ = 1;
  absl::flat_hash_set<uint64_t> seen_;
};

class Census {
 public:
  Census(std::span<const Policy> policies, size_t max_bytes, const std::function<Status()>& poll)
      : policies_(policies), poll_(poll), tallies_(policies.size() + 1), seen_(max_bytes) {}

  // Shares `bytes` out by the sizes of the source's parts.
  Status Add(const Source& source, int64_t tier_ns, uint64_t bytes) {
    std::vector<Level> pieces(tallies_.size(), {.every_ns = tier_ns});
    ExtentFinder extents(source);
    Hits hits;
    const auto take_hits = [&]() -> Status {
      for (size_t i = 0; i < hits.series.size(); ++i) {
        VARVE_ASSIGN(const TimeRange extent, extents.ExtentIn(hits.parts[i], TimeRange()));
        if (!extent.empty()) Count(hits.series[i], hits.parts[i], extent, pieces);
      }
      hits.Clear();
      return poll_();
    };
    VARVE_TRY(Scan(source, {}, std::nullopt, hits, take_hits));

    double weight = 0;
    for (const Level& piece : pieces) weight += piece.bytes;
    for (size_t policy = 0; policy < pieces.size(); ++policy) {
      Level& piece = pieces[policy];
      if (piece.bytes == 0) continue;
      piece.raw_bytes = static_cast<uint64_t>(piece.raw_bytes / weight * bytes);
      piece.bytes = static_cast<uint64_t>(piece.bytes / weight * bytes);
      tallies_[policy].pieces.push_back(piece);
    }
    return {};
  }

  const Tally& tally(size_t policy) const { return tallies_[policy]; }
  bool estimates() const { return seen_.estimates(); }

 private:
  void Count(const Series& series, const Part& part, TimeRange extent, std::span<Level> pieces) {
    const size_t policy = PolicyOf(policies_, *series.metric, series.tags);
    const uint64_t identity = (series.metric->name.fingerprint + series.tags.fingerprint()).low;
    auto& series_by_name = tallies_[policy].series_by_name;
    const std::string_view name = series.metric->name.value;
    if (const uint64_t count = seen_.Add(identity); count != 0) {
      series_by_name[std::string(name)] += count;
    } else if (estimates() && !series_by_name.contains(name)) {
      series_by_name.emplace(name, 1);
    }
    Level& piece = pieces[policy];
    piece.bytes += part.size;
    piece.time_range.Include(extent);
    if (piece.every_ns == 0 || part.holds_buckets) return;
    piece.raw_bytes += part.size;
    piece.raw_series += seen_.Add(identity + piece.every_ns);
  }

  const std::span<const Policy> policies_;
  const std::function<Status()>& poll_;
  std::vector<Tally> tallies_;
  DistinctCounter seen_;  // Each series, and each with a tier in which it stays raw.
};

std::optional<Event> NextEvent(const Stage& stage, std::vector<Level> pieces, Timestamp earliest) {
  std::erase_if(pieces, [&](const Level& piece) {
    return !stage.expires() && piece.every_ns >= stage.tier_ns;
  });
  if (pieces.empty()) return std::nullopt;
  Timestamp first = kMaxTimestamp;
  for (const Level& piece : pieces) first = std::min(first, piece.time_range.first);
  const Timestamp at = std::max(earliest, stage.DueAt(first));
  const TimeRange due = stage.Due(at);
  double bytes = 0;
  for (const Level& piece : pieces) {
    if (piece.time_range.Overlaps(due)) bytes += piece.bytes * ShareCovered(piece.time_range, due);
  }
  return Event{at, due.last, static_cast<uint64_t>(std::ceil(bytes))};
}

PolicyPreview Describe(const Tally& tally, const std::vector<Stage>& stages, Timestamp earliest) {
  PolicyPreview preview;
  for (const auto& [name, series] : tally.series_by_name) {
    preview.series += series;
    preview.metrics.push_back({name, series});
  }
  std::ranges::stable_sort(preview.metrics, std::greater(), &PolicyPreview::MetricCount::series);
  preview.metrics.resize(std::min(preview.metrics.size(), PolicyPreview::kMaxMetricsListed));

  std::map<int64_t, Level> levels;
  for (const Level& piece : tally.pieces) {
    Level& level = levels.try_emplace(piece.every_ns, Level{piece.every_ns}).first->second;
    level.bytes += piece.bytes;
    level.time_range.Include(piece.time_range);
    level.raw_series += piece.raw_series;
    level.raw_bytes += piece.raw_bytes;
  }
  for (const auto& [every_ns, level] : levels) preview.levels.push_back(level);

  for (const Stage& stage : stages) {
    std::optional<Event>& next = stage.expires() ? preview.next_expiry : preview.next_downsampling;
    const std::optional<Event> event = NextEvent(stage, tally.pieces, earliest);
    // Of two at once, the later stage in this list takes in all that the earlier one does.
    if (event && (!next || event->at <= next->at)) next = event;
  }
  return preview;
}

}  // namespace

Result<Preview> PreviewOf(const Stock& stock, const Grace::Reading& reading, Cache& cache,
                          size_t max_bytes, const std::function<Status()>& poll) {
  const std::vector<Policy>& policies = reading.retention->policies;
  Census census(policies, max_bytes, poll);
  for (const LiveChunk& chunk : *stock.chunks) {
    VARVE_ASSIGN(const auto source, chunk.Open(cache));
    VARVE_TRY(census.Add(*source, chunk->summary().tier_ns, chunk->record().file_bytes));
  }
  for (const auto& head : stock.heads) {
    VARVE_TRY(census.Add(*OpenSource(head), 0, head->log_bytes));
  }

  Preview preview{reading.now, reading.held_until, census.estimates()};
  for (size_t i = 0; i <= policies.size(); ++i) {
    const std::vector<Stage> stages = StagesOf(i < policies.size() ? policies[i] : Policy());
    preview.policies.push_back(Describe(census.tally(i), stages, reading.held_until));
  }
  return preview;
}

}  // namespace varve::engine
