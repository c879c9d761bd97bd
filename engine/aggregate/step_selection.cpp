#include "engine/aggregate/step_selection.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <absl/container/inlined_vector.h>

#include <algorithm>
#include <deque>

#include "engine/aggregate/spot_steps.h"
#include "engine/aggregate/step_folder.h"
#include "engine/aggregate/step_joiner.h"
#include "engine/read/selection.h"

namespace varve::engine {
namespace {

constexpr uint32_t kNone = UINT32_MAX;

// An aggregate whose name the selectors accept.
struct Named {
  size_t index;
  TimeRanges readable;
  bool has_stored = false;
};

// Some steps of a series.
struct Piece {
  const Named* owner;
  int64_t every_ns;
  const SpotSteps::Run* run;   // Or else:
  uint32_t stored;             // the index of a series of the folder,
  const TimeRanges* readable;  // and the times at which that counts.
};

// A series of an aggregate's name.
struct Joint {
  absl::InlinedVector<Piece, 2> pieces;  // In the order of their aggregates.
  int64_t every_ns = 0;                  // 0 if it is no configured aggregate's.
};

TimeRange Earlier(TimeRange range, WideTime by_ns) {
  return {Saturate(range.first - by_ns), range.last};
}

// The written series come first, under the indexes that they had.
class StepSelection final : public Selection {
 public:
  StepSelection(const Shelf& shelf, const std::vector<size_t>& indexes,
                const SelectOptions& options)
      : ledger_(shelf.ledger), marks_ends_(options.instants.has_value()) {
    named_.reserve(indexes.size());
    for (const size_t index : indexes) {
      const AggregateRecord& record = (*ledger_)[index];
      const bool only_final = options.only_final_steps && !record.retired;
      by_id_[record.id] =
          &named_.emplace_back(Named{index, only_final ? record.final : record.Readable()});
      longest_every_ns_ = std::max(longest_every_ns_, record.longest_every_ns);
    }
  }

  Status Find(const Shelf& shelf, const Snapshot& snapshot, std::span<const Selector> selectors,
              const SelectOptions& options, StepPurpose purpose);

  std::span<const Series> series() const override { return series_; }
  uint64_t estimated_samples() const override {
    return (written_ ? written_->estimated_samples() : 0) +
           (stored_ ? stored_->estimated_samples() : 0);
  }
  bool has_buckets() const override { return written_ && written_->has_buckets(); }
  size_t memory_bytes() const override {
    return (written_ ? written_->memory_bytes() : 0) + (stored_ ? stored_->memory_bytes() : 0) +
           runs_.memory_bytes + series_.capacity() * (sizeof(Series) + sizeof(uint32_t)) +
           joints_.capacity() * sizeof(Joint) +
           series_by_labels_.capacity() * sizeof(decltype(series_by_labels_)::value_type);
  }
  std::unique_ptr<SeriesReader> NewReader(size_t max_samples) const override {
    return std::make_unique<Reader>(*this, max_samples);
  }

  const ReadAccount* aggregates() const override { return &account_; }
  bool HasSteps(size_t series) const override {
    return JointOf(series) != nullptr && !JointOf(series)->pieces.empty();
  }
  // A written sample may come almost a step before the one that it stands in for.
  int64_t OwnLookbackNs(size_t series) const override {
    const Joint* joint = JointOf(series);
    return joint == nullptr || joint->every_ns == 0 ? 0 : Saturate(WideTime{longest_every_ns_} * 2);
  }

 private:
  class Reader final : public SeriesReader {
   public:
    Reader(const StepSelection& selection, size_t max_samples)
        : selection_(selection),
          written_(selection.written_ ? selection.written_->NewReader(max_samples) : nullptr),
          stored_(selection.stored_ ? selection.stored_->NewReader(max_samples) : nullptr) {}

    Result<NumericSamples> ReadNumbers(size_t series, TimeRange range) override;
    Result<NumericSamples> SkimNumbers(size_t series, TimeRange range,
                                       const WindowGrid& windows) override {
      if (selection_.JointOf(series) != nullptr) return ReadNumbers(series, range);
      return Restamp(written_->SkimNumbers(series, range, windows));
    }
    Result<TypedSamples> ReadTyped(size_t series, TimeRange range) override;

   private:
    // Those of the written reader become the even stamps.
    static Result<NumericSamples> Restamp(Result<NumericSamples> samples) {
      if (samples.ok()) samples->times_stamp *= 2;
      return samples;
    }
    Status GatherSteps(const Joint& joint, TimeRange range);

    const StepSelection& selection_;
    const std::unique_ptr<SeriesReader> written_;
    const std::unique_ptr<SeriesReader> stored_;
    StepJoiner joiner_;
    std::vector<Timestamp> stamped_times_;
    uint64_t stamp_ = 1;
  };

  const Joint* JointOf(size_t series) const {
    return joint_of_[series] == kNone ? nullptr : &joints_[joint_of_[series]];
  }
  bool IsWritten(size_t series) const { return written_ && series < written_->series().size(); }

  void AddWritten();
  Status AddStored(const Shelf& shelf, const SelectOptions& options);
  const TimeRanges* ReadableTimes(const Named& owner, const Series& series);
  Status AddEvaluated(SpotSteps spot, std::span<const Selector> selectors, StepPurpose purpose);
  void AddPiece(const Series& series, const Piece& piece);

  const std::shared_ptr<const LedgerView> ledger_;
  const bool marks_ends_;
  std::vector<Named> named_;
  absl::flat_hash_map<uint64_t, Named*> by_id_;
  int64_t longest_every_ns_ = 0;

  std::unique_ptr<Selection> written_;
  std::unique_ptr<Selection> stored_;
  SpotSteps::Runs runs_;
  std::deque<TimeRanges> undeleted_times_;

  std::vector<Series> series_;
  std::vector<uint32_t> joint_of_;  // For each series.
  std::vector<Joint> joints_;
  absl::flat_hash_map<Fingerprint, uint32_t, Fingerprint::Hash> series_by_labels_;  // With joints.
  ReadAccount account_;
};

Status StepSelection::Find(const Shelf& shelf, const Snapshot& snapshot,
                           std::span<const Selector> selectors, const SelectOptions& options,
                           StepPurpose purpose) {
  SelectOptions wide = options;
  if (!options.only_present) wide.range = Earlier(options.range, WideTime{longest_every_ns_} * 3);
  const auto deduct_so_far = [&](Budget& budget) -> Status {
    VARVE_TRY(CheckFits(memory_bytes(), options.budget));
    budget.memory_bytes = options.budget.memory_bytes - memory_bytes();
    return {};
  };
  if (purpose == StepPurpose::kRead) {
    VARVE_ASSIGN(written_, shelf.samples->Select(selectors, wide));
    AddWritten();
  }
  if (shelf.steps) {
    VARVE_TRY(deduct_so_far(wide.budget));
    wide.enough_series = SIZE_MAX;  // Some may turn out to be stale.
    VARVE_ASSIGN(stored_, shelf.steps->Select(selectors, wide));
    VARVE_TRY(AddStored(shelf, options));
  }
  for (const Named& named : named_) {
    const AggregateRecord& record = (*ledger_)[named.index];
    const StepGrid seen = StepsSeen(record, options);
    uint64_t stored = 0;
    for (const TimeRange& range : named.readable.Within(seen.range())) {
      stored += StepGrid::In(range, seen.stride_ns, seen.first).count;
    }
    if (named.has_stored) account_.Add({.steps = {{record.aggregate->name, false, stored}}});
  }
  SelectOptions rest = options;
  VARVE_TRY(deduct_so_far(rest.budget));
  if (!options.only_final_steps) {
    VARVE_TRY(AddEvaluated({shelf, snapshot, selectors, rest}, selectors, purpose));
  }
  if (series_.size() > options.max_series) return TooManySeries(options.max_series);
  return CheckFits(memory_bytes(), options.budget);
}

void StepSelection::AddWritten() {
  series_.assign(written_->series().begin(), written_->series().end());
  joint_of_.assign(series_.size(), kNone);
  const Metric* metric = nullptr;
  std::span<const size_t> namesakes;
  for (size_t i = 0; i < series_.size(); ++i) {
    const Series& series = series_[i];
    if (std::exchange(metric, series.metric) != series.metric) {
      namesakes = ledger_->roster->WithName(metric->name.value);
    }
    if (namesakes.empty()) continue;
    joint_of_[i] = joints_.size();
    series_by_labels_[metric->name.fingerprint + series.tags.fingerprint()] = i;
    const auto yielding = std::ranges::find_if(namesakes, [&](size_t index) {
      const AggregateRecord& record = (*ledger_)[index];
      return !record.retired && record.aggregate->MayYield(*metric, series.tags);
    });
    joints_.emplace_back().every_ns =
        yielding == namesakes.end() ? 0 : (*ledger_)[*yielding].every_ns();
  }
}

// Looks at the newest times first, and further back only as need be.
Result<bool> HasSampleIn(SeriesReader& reader, size_t series, const TimeRanges& times) {
  const TimeRange hull = times.Hull();
  WideTime length_ns = 3600 * kNanosPerSecond;
  for (WideTime last = hull.last; last >= hull.first; last -= length_ns, length_ns *= 16) {
    const TimeRange range = TimeRange{Saturate(last - length_ns + 1), Saturate(last)}.Within(hull);
    VARVE_ASSIGN(const NumericSamples samples, reader.ReadNumbers(series, range));
    if (std::ranges::any_of(samples.times, [&](Timestamp time) { return times.Contains(time); })) {
      return true;
    }
  }
  return false;
}

Status StepSelection::AddStored(const Shelf& shelf, const SelectOptions& options) {
  // The aggregates that also have samples at times that are not readable.
  absl::flat_hash_set<const Named*> partly_stale;
  for (const Named& named : options.only_present ? std::span(named_) : std::span<Named>()) {
    const Selector own = OwnedBy((*ledger_)[named.index].id);
    for (const TimeRange& range : named.readable.Complement().Within(options.range)) {
      VARVE_ASSIGN(const TimeRange stale, shelf.StoredExtent(own, range));
      if (stale.empty()) continue;
      partly_stale.insert(&named);
      break;
    }
  }
  const std::unique_ptr<SeriesReader> reader = stored_->NewReader(SIZE_MAX);
  for (uint32_t i = 0; i < stored_->series().size(); ++i) {
    const Series& series = stored_->series()[i];
    const auto owner = by_id_.find(HiddenNumber(series.tags, kOwnerTag));
    const int64_t every_ns = HiddenNumber(series.tags, kEveryTag);
    if (owner == by_id_.end() || every_ns <= 0) continue;
    const TimeRanges* readable = ReadableTimes(*owner->second, series);
    if (options.only_present &&
        (partly_stale.contains(owner->second) || readable != &owner->second->readable)) {
      VARVE_ASSIGN(const bool present, HasSampleIn(*reader, i, readable->Within(options.range)));
      if (!present) continue;
    }
    owner->second->has_stored = true;
    AddPiece({series.metric, VisibleTags(series.tags), false, series.may_hold_histograms},
             {owner->second, every_ns, nullptr, i, readable});
  }
  return {};
}

const TimeRanges* StepSelection::ReadableTimes(const Named& owner, const Series& series) {
  const TimeRanges* times = &owner.readable;
  const auto names_it = [&](const Selector& selector) {
    return Satisfies(selector, *series.metric, series.tags);
  };
  for (const Tombstone& deleted : ledger_->deletes) {
    if (std::ranges::none_of(deleted.selectors, names_it)) continue;
    times = &undeleted_times_.emplace_back(times->Without(TimeRanges(deleted.range)));
  }
  return times;
}

Status StepSelection::AddEvaluated(SpotSteps spot, std::span<const Selector> selectors,
                                   StepPurpose purpose) {
  for (const Named& named : named_) {
    const AggregateRecord& record = (*ledger_)[named.index];
    bool selected = false;
    bool by_name = false;
    for (const Selector& selector : selectors) {
      if (record.retired || !record.aggregate->MayBeNamedBy(selector)) continue;
      selected = true;
      by_name |= NameListOf(selector) != nullptr;
    }
    const bool looks_up = purpose == StepPurpose::kLookUp;
    if (!selected || (looks_up && named.has_stored && !by_name)) continue;
    Status status = spot.Evaluate(named.index, account_);
    if (status.ok()) continue;
    // One that fails must not take every wide selector with it.
    const bool passes = status.code() == StatusCode::kUnprocessable ||
                        (looks_up && status.code() == StatusCode::kLimit);
    if (by_name || !passes) return status;
    account_.failures.emplace_back(status.message());
  }
  runs_ = spot.Take();
  for (const SpotSteps::Run& run : runs_.list) {
    const AggregateRecord& record = (*ledger_)[run.aggregate];
    AddPiece(run.series, {by_id_[record.id], record.every_ns(), &run});
  }
  return {};
}

void StepSelection::AddPiece(const Series& series, const Piece& piece) {
  const Fingerprint labels = series.metric->name.fingerprint + series.tags.fingerprint();
  const auto [entry, is_new] = series_by_labels_.try_emplace(labels, series_.size());
  if (is_new) {
    series_.push_back(series);
    joint_of_.push_back(joints_.size());
    joints_.emplace_back();
  }
  series_[entry->second].may_hold_histograms |= series.may_hold_histograms;
  Joint& joint = joints_[joint_of_[entry->second]];
  joint.pieces.insert(std::ranges::upper_bound(joint.pieces, piece.owner, {}, &Piece::owner),
                      piece);
  const AggregateRecord& record = (*ledger_)[piece.owner->index];
  if (joint.every_ns == 0 && !record.retired) joint.every_ns = record.every_ns();
}

Result<NumericSamples> StepSelection::Reader::ReadNumbers(size_t series, TimeRange range) {
  const Joint* joint = selection_.JointOf(series);
  if (joint == nullptr) return Restamp(written_->ReadNumbers(series, range));
  VARVE_TRY(GatherSteps(*joint, range));
  NumericSamples written;
  if (selection_.IsWritten(series)) {
    VARVE_ASSIGN(written,
                 written_->ReadNumbers(series, Earlier(range, selection_.longest_every_ns_)));
  }
  NumericSamples joined =
      joiner_.JoinNumbers(written, joint->every_ns, selection_.marks_ends_ && joint->every_ns != 0);
  if (!std::ranges::equal(joined.times, stamped_times_)) {
    stamped_times_.assign(joined.times.begin(), joined.times.end());
    stamp_ += 2;
  }
  joined.times_stamp = stamp_;
  return joined;
}

Result<TypedSamples> StepSelection::Reader::ReadTyped(size_t series, TimeRange range) {
  const Joint* joint = selection_.JointOf(series);
  if (joint == nullptr) return written_->ReadTyped(series, range);
  VARVE_TRY(GatherSteps(*joint, range));
  TypedSamples written;
  if (selection_.IsWritten(series)) {
    VARVE_ASSIGN(written,
                 written_->ReadTyped(series, Earlier(range, selection_.longest_every_ns_)));
  }
  return joiner_.JoinTyped(written, range);
}

Status StepSelection::Reader::GatherSteps(const Joint& joint, TimeRange range) {
  joiner_.Clear();
  for (const Piece& piece : joint.pieces) {
    if (piece.run != nullptr) {
      joiner_.AddSteps(piece.run->times, piece.run->values, piece.every_ns, {&range, 1});
      continue;
    }
    VARVE_ASSIGN(const NumericSamples stored, stored_->ReadNumbers(piece.stored, range));
    joiner_.AddSteps(stored.times, stored.values, piece.every_ns,
                     piece.readable->Overlapping(range));
  }
  return {};
}

}  // namespace

Result<std::unique_ptr<Selection>> SelectWithSteps(const Shelf& shelf, const Snapshot& snapshot,
                                                   std::span<const Selector> selectors,
                                                   const SelectOptions& options,
                                                   StepPurpose purpose) {
  std::vector<size_t> indexes;
  for (const Selector& selector : selectors) {
    const std::vector<size_t> named = shelf.ledger->roster->NamedBy(selector);
    indexes.insert(indexes.end(), named.begin(), named.end());
  }
  if (indexes.empty() && purpose == StepPurpose::kRead) {
    return shelf.samples->Select(selectors, options);
  }
  std::ranges::sort(indexes);
  indexes.erase(std::unique(indexes.begin(), indexes.end()), indexes.end());
  auto selection = std::make_unique<StepSelection>(shelf, indexes, options);
  if (!indexes.empty()) VARVE_TRY(selection->Find(shelf, snapshot, selectors, options, purpose));
  return selection;
}

}  // namespace varve::engine
