#include "engine/store/merger.h"

#include <algorithm>

#include "engine/base/logging.h"

namespace varve::engine {
namespace {

using compression::Effort;

// A merge reads each page about once, so it keeps out of the queries' cache.
constexpr size_t kCacheBytesPerInput = 512 << 10;

// Takes the inputs of a merge out of `live`, and returns the tombstones laid on them since it
// began.
Tombstones TakeOut(const Chunks& inputs, Chunks& live) {
  Tombstones later;
  for (const LiveChunk& input : inputs) {
    const auto now =
        std::ranges::find_if(live, [&](const LiveChunk& chunk) { return chunk.HasFileOf(input); });
    for (const auto& tombstone : std::span(now->tombstones()).subspan(input.tombstones().size())) {
      if (!std::ranges::contains(later, tombstone)) later.push_back(tombstone);
    }
    live.erase(now);
  }
  return later;
}

}  // namespace

Result<bool> Merger::MergeOnce(Urge urge, uint64_t last_segment, const Canceled& canceled) {
  // A merge can wait for space, and leaves half of what there is to writers.
  const uint64_t room_bytes = publisher_.reserve().SpareBytes() / 2;
  const Chunks inputs = ChooseInputs(urge, last_segment, failed_, room_bytes);
  if (inputs.empty()) return false;
  std::vector<ChunkRecord> records;
  for (const LiveChunk& input : inputs) records.push_back(input->record());
  const bool hurries = urge == Urge::kBusy && MakeAnotherDraft(records, limits_);
  Result<bool> merged =
      Attempt(kMergeJob, inputs, hurries ? Effort::kFast : Effort::kBest, canceled);
  if (!IsDiskFull(merged.status())) return merged;
  Log(Severity::kWarning, "a merge waits for space: {}", merged.status().message());
  return Status(StatusCode::kCanceled, "the disk is full");
}

Result<bool> Merger::PurgeOnce(Timestamp through, const Canceled& canceled) {
  const std::shared_ptr<const Chunks> chunks = inventory_.chunks();
  const auto due = std::ranges::find_if(*chunks, [&](const LiveChunk& chunk) {
    const uint64_t number = chunk->record().number;
    const auto tried = tombstones_tried_.find(number);
    return chunk.tombstones().size() > (tried == tombstones_tried_.end() ? 0 : tried->second) &&
           !failed_.contains(number) && chunk->summary().time_range.last <= through;
  });
  if (due == chunks->end()) return false;
  Result<bool> purged = Attempt(kPurgeJob, {*due}, Effort::kBest, canceled);
  if (purged.status().code() == StatusCode::kCorruption) {
    tombstones_tried_[(*due)->record().number] = due->tombstones().size();
  }
  return purged;
}

void Merger::ReportBacklog(Statistics& statistics) const {
  statistics.jobs[kMergeJob].backlog =
      ChooseInputs(Urge::kQuiet, UINT64_MAX, {}, UINT64_MAX).size();
  statistics.jobs[kPurgeJob].backlog = std::ranges::count_if(
      *inventory_.chunks(), [](const LiveChunk& chunk) { return !chunk.tombstones().empty(); });
}

// Each tier is planned apart, so that a file's data leaves its level at about one time.
Chunks Merger::ChooseInputs(Urge urge, uint64_t last_segment, const Numbers& passed_over,
                            uint64_t room_bytes) const {
  MergeLimits limits = limits_;
  limits.file_bytes = std::min(limits.file_bytes, room_bytes);
  const std::shared_ptr<const Chunks> chunks = inventory_.chunks();
  for (auto first = chunks->begin(), end = first; first != chunks->end(); first = end) {
    std::vector<MergeCandidate> candidates;
    for (; end != chunks->end() && (*end)->summary().tier_ns == (*first)->summary().tier_ns;
         ++end) {
      if ((*end)->summary().segments.first > last_segment) continue;
      const ChunkRecord& record = (*end)->record();
      candidates.push_back({&record, (*end)->file().damaged() ||
                                         passed_over.contains(record.number) ||
                                         record.file_bytes > room_bytes});
    }
    const std::span<const MergeCandidate> chosen = PlanMerge(candidates, urge, limits);
    if (chosen.empty()) continue;
    first += chosen.data() - candidates.data();
    return Chunks(first, first + std::ssize(chosen));
  }
  return {};
}

Result<bool> Merger::Attempt(JobKind job, const Chunks& inputs, Effort effort,
                             const Canceled& canceled) {
  Status merged = Merge(job, inputs, effort, canceled);
  if (merged.ok()) return true;
  // Merges pass over a chunk that was found damaged anyway. Otherwise, one is enough to change the
  // run.
  const auto is_damaged = [](const LiveChunk& input) { return input->file().damaged(); };
  if (inputs.size() == 1 || std::ranges::none_of(inputs, is_damaged)) {
    failed_.insert(inputs.front()->record().number);
  }
  return merged;
}

Status Merger::Merge(JobKind job, const Chunks& inputs, Effort effort, const Canceled& canceled) {
  Cache cache(inputs.size() * kCacheBytesPerInput);
  const ChunkSummary& first = inputs.front()->summary();
  RewriteOrder order{.effort = effort,
                     .segments = {first.segments.first, inputs.back()->summary().segments.last},
                     .tier_ns = first.tier_ns,
                     .canceled = canceled};
  VARVE_ASSIGN(order.sources, OpenAll(inputs, cache));
  const auto replace = [&](Chunks& live, std::optional<LiveChunk>& fresh) {
    const Tombstones later = TakeOut(inputs, live);
    if (fresh) fresh = fresh->With(later);
    return Status();
  };
  return job == kPurgeJob ? publisher_.Publish(order, threads_, replace)
                          : publisher_.PublishInSpareRoom(order, threads_, replace);
}

}  // namespace varve::engine
