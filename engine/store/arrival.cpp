#include "engine/store/arrival.h"

#include "engine/read/scan.h"

namespace varve::engine {
namespace {

// Samples that are nearer than this count as one run.
constexpr int64_t kGapNs = 60 * kNanosPerSecond;
constexpr size_t kMaxRuns = 4096;

// Holds the time of each sample of the series that satisfy `selector`.
Result<TimeRanges> TimesOf(const Source& source, const Selector& selector) {
  const std::unique_ptr<PartReader> reader = source.NewReader();
  TimeRanges all;
  Hits hits;
  VARVE_TRY(Scan(source, selector, std::nullopt, hits, [&]() -> Status {
    std::vector<TimeRange> runs;
    for (const Part& part : hits.parts) {
      VARVE_ASSIGN(const PartReader::Times found, reader->Seek(part, {}, SIZE_MAX));
      if (!found.changed) continue;
      for (const Timestamp time : found.times) {
        const bool goes_on = !runs.empty() && time >= runs.back().first &&
                             WideTime{time} - runs.back().last <= kGapNs;
        goes_on ? runs.back().Include({time, time}) : runs.push_back({time, time});
      }
    }
    all = all.With(TimeRanges::Of(std::move(runs))).Coarsened(kMaxRuns);
    hits.Clear();
    return {};
  }));
  return all;
}

}  // namespace

Status NoteArrival(const LiveChunk& chunk, Cache& cache, Grace& grace, Ledger& ledger) {
  constexpr size_t kMaxCells = 1 << 20;
  VARVE_ASSIGN(const auto source, chunk.Open(cache));
  const std::shared_ptr<const Retention> retention = grace.retention();
  WriteAges ages;
  for (size_t policy = 0; policy < retention->policies.size(); ++policy) {
    VARVE_ASSIGN(const TimeRanges times, TimesOf(*source, retention->policies[policy].match));
    for (const auto [first, last] : times) {
      for (int64_t cell = first >> WriteAges::kCellBits;
           cell <= last >> WriteAges::kCellBits && ages.cells.size() < kMaxCells; ++cell) {
        ages.cells.push_back({policy, cell});
      }
    }
  }
  ages.everywhere = ages.cells.size() == kMaxCells;
  grace.NoteWrite(ages);

  const std::shared_ptr<const LedgerView> view = ledger.View();
  for (size_t index = 0; index < view->roster->configured(); ++index) {
    for (const auto& [selector, reach, text] : (*view)[index].aggregate->inputs) {
      VARVE_ASSIGN(const TimeRanges times, TimesOf(*source, selector));
      for (const TimeRange& run : times) ledger.MarkReading(index, reach, run);
    }
  }
  return {};
}

}  // namespace varve::engine
