#include "engine/aggregate/aging.h"

#include <algorithm>
#include <set>

#include "engine/read/scan.h"

namespace varve::engine {
namespace {

// Each hold cuts the ager's work in pieces. Past this many, what lies between them is held too.
constexpr size_t kMaxHoldsPerInput = 16;

// Gathers the steps of one aggregate that read some parts of one source through one input.
class StepFinder {
 public:
  StepFinder(const AggregateRecord& record, const Reach& reach, const Source& source,
             TimeRanges& found)
      : record_(record), reach_(reach), source_(source), found_(found) {}

  Status Add(const Part& part, TimeRange range) {
    if (!reader_) reader_ = source_.NewReader();
    if (reader_->SharesTimes() && !seen_.emplace(part.times, part.kept).second) return {};
    VARVE_ASSIGN(const PartReader::Times read, reader_->Seek(part, range, SIZE_MAX));
    const WideTime window_ns = WideTime{reach_.span.last} - reach_.span.first + 1;
    TimeRange run = TimeRange::Empty();  // No window fits between two of its samples.
    for (const Timestamp time : read.times) {
      if (!range.Contains(time) || (part.kept != nullptr && !part.kept->Contains(time))) continue;
      const TimeRange held = part.holds_buckets
                                 ? WidenToBuckets({time, time}, source_.bucket_unit_ns())
                                 : TimeRange{time, time};
      if (WideTime{held.first} - run.last > window_ns) Take(std::exchange(run, TimeRange::Empty()));
      run.Include(held);
    }
    Take(run);
    return {};
  }

 private:
  void Take(TimeRange times) { found_.Add(record_.SetOf(reach_.StepsThatRead(times))); }

  const AggregateRecord& record_;
  const Reach& reach_;
  const Source& source_;
  TimeRanges& found_;
  std::unique_ptr<PartReader> reader_;
  std::set<std::pair<uint64_t, const TimeRanges*>> seen_;
};

Status FindSteps(const AggregateRecord& record, const Aggregate::Input& input, const Source& source,
                 const Tombstone& scope, Loss loss, TimeRanges& found) {
  StepFinder finder(record, input.reach, source, found);
  Hits hits;
  const auto take_hits = [&]() -> Status {
    for (size_t i = 0; i < hits.series.size(); ++i) {
      if (loss == Loss::kBuckets && !hits.parts[i].holds_buckets) continue;
      if (!scope.Excepts(*hits.series[i].metric, hits.series[i].tags)) {
        VARVE_TRY(finder.Add(hits.parts[i], scope.range));
      }
    }
    hits.Clear();
    return {};
  };
  for (const Selector& selector : scope.selectors) {
    VARVE_TRY(Scan(source, Both(selector, input.selector), std::nullopt, hits, take_hits));
  }
  return {};
}

}  // namespace

Timestamp NeededThrough(const Stage& stage, Timestamp now) {
  constexpr int64_t kUnsettledNs = 3600 * kNanosPerSecond;
  return stage.expires() ? kMaxTimestamp : Saturate(WideTime{now} - kUnsettledNs);
}

std::vector<Hold> HoldsOn(const LedgerView& ledger, const Stage& stage, TimeRange zone,
                          Timestamp now) {
  std::vector<Hold> holds;
  for (size_t index = 0; index < ledger.roster->configured(); ++index) {
    const AggregateRecord& record = ledger[index];
    const TimeRanges needed = record.Pending().Within({kMinTimestamp, NeededThrough(stage, now)});
    const std::vector<Aggregate::Input>& inputs = record.aggregate->inputs;
    for (size_t input = 0; input < inputs.size(); ++input) {
      TimeRanges held;
      for (const TimeRange& steps : needed) {
        const TimeRange read = inputs[input].reach.TimesReadBy(record.StepsIn(steps)).Within(zone);
        if (!read.empty()) held.Add(WidenToBuckets(read, stage.quantum_ns).Within(zone));
      }
      for (const TimeRange& times : held.Coarsened(kMaxHoldsPerInput)) {
        holds.push_back({index, input, inputs[input].selector, times});
      }
    }
  }
  return holds;
}

Result<StepSets> StepsReading(const LedgerView& ledger, const Chunks& chunks,
                              const Tombstone& scope, Loss loss, Cache& cache) {
  StepSets steps(ledger.records.size());
  for (const LiveChunk& chunk : chunks) {
    if (steps.empty() || (loss == Loss::kBuckets && chunk->summary().buckets == 0)) continue;
    const auto source = chunk.Open(cache);
    for (size_t index = 0; index < steps.size(); ++index) {
      const AggregateRecord& record = ledger[index];
      for (const Aggregate::Input& input : record.aggregate->inputs) {
        const Status found = source.ok()
                                 ? FindSteps(record, input, **source, scope, loss, steps[index])
                                 : source.status();
        if (found.code() != StatusCode::kCorruption) VARVE_TRY(found);
        // What is too damaged to tell may have been anywhere in the chunk.
        const TimeRange anywhere = chunk->summary().time_range.Within(scope.range);
        if (!found.ok()) steps[index].Add(record.SetOf(input.reach.StepsThatRead(anywhere)));
      }
    }
  }
  return steps;
}

Selector Both(Selector first, const Selector& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

}  // namespace varve::engine
