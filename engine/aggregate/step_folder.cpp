#include "engine/aggregate/step_folder.h"

#include <absl/container/flat_hash_map.h>

#include <charconv>
#include <numeric>

#include "engine/base/error.h"
#include "engine/model/histogram.h"
#include "engine/store/data_folder.h"

namespace varve::engine {
namespace {

// Some MiB of a batch, and many times what a sync costs.
constexpr size_t kMostPointsPerWrite = 100'000;

// Gives the hidden tags of an aggregate to the series that another decoder names.
class OwnedKeys final : public KeyDecoder {
 public:
  OwnedKeys(KeyDecoder& visible, uint64_t id, int64_t every_ns)
      : visible_(visible), id_(std::to_string(id)), every_(std::to_string(every_ns)) {}

  // What to add to a key's.
  Fingerprint fingerprint() const { return owner_tag_.fingerprint + every_tag_.fingerprint; }

  Status Decode(std::string_view key, RowLabels& out) override {
    VARVE_TRY(visible_.Decode(key, out));
    out.tags.insert(out.tags.end(), {owner_tag_, every_tag_});
    return {};
  }

 private:
  KeyDecoder& visible_;
  const std::string id_;
  const std::string every_;
  const Label owner_tag_{kOwnerTag, id_};
  const Label every_tag_{kEveryTag, every_};
};

// The series of an outcome. A key is the bytes of a series' index.
class OutcomeKeys final : private KeyDecoder {
 public:
  OutcomeKeys(const AggregateRecord& record, const Formula::Outcome& outcome)
      : name_(kNameLabel, record.aggregate->name),
        outcome_(outcome),
        indexes_(outcome.series.size()),
        owned_(*this, record.id, record.every_ns()) {
    std::iota(indexes_.begin(), indexes_.end(), 0);
  }

  std::string_view KeyOf(size_t series) const {
    return {reinterpret_cast<const char*>(&indexes_[series]), sizeof(size_t)};
  }
  // Both are of the series as they are stored.
  Fingerprint FingerprintOf(size_t series) const {
    return outcome_.series[series].tags.fingerprint() + name_.fingerprint + owned_.fingerprint();
  }
  KeyDecoder& decoder() { return owned_; }

 private:
  Status Decode(std::string_view key, RowLabels& out) override {
    out = {name_.value};
    for (const Label& tag : outcome_.series[LoadFixed<size_t>(key.data())].tags) {
      out.tags.push_back(tag);
    }
    return {};
  }

  const Label name_;
  const Formula::Outcome& outcome_;
  std::vector<size_t> indexes_;
  OwnedKeys owned_;
};

// For each value of the outcome in turn, whether `stored` has it already. Nothing if that also has
// a sample that the outcome lacks.
Result<std::optional<std::vector<bool>>> FindUnchanged(const Selection& stored, TimeRange range,
                                                       StepGrid steps,
                                                       const Formula::Outcome& outcome,
                                                       const OutcomeKeys& keys) {
  std::vector<bool> unchanged(outcome.series.size() * steps.count);
  if (stored.series().empty()) return unchanged;
  absl::flat_hash_map<Fingerprint, size_t, Fingerprint::Hash> indexes;
  for (size_t i = 0; i < outcome.series.size(); ++i) indexes.emplace(keys.FingerprintOf(i), i);
  const std::unique_ptr<SeriesReader> reader = stored.NewReader(SIZE_MAX);
  for (size_t i = 0; i < stored.series().size(); ++i) {
    const Series& series = stored.series()[i];
    VARVE_ASSIGN(const NumericSamples samples, reader->ReadNumbers(i, range));
    const auto found = indexes.find(series.metric->name.fingerprint + series.tags.fingerprint());
    for (size_t sample = 0; sample < samples.size(); ++sample) {
      if (found == indexes.end()) return std::nullopt;
      // With the same `every` in its tags, it lies on the grid.
      const size_t step =
          (static_cast<uint64_t>(samples.times[sample]) - static_cast<uint64_t>(steps.first)) /
          steps.stride_ns;
      const double value = outcome.series[found->second].values[step];
      if (IsStaleMarker(value)) return std::nullopt;
      unchanged[found->second * steps.count + step] = AreIdentical(value, samples.values[sample]);
    }
  }
  return unchanged;
}

// A point's layout is 1 for a histogram.
WriteBatch BatchOfSteps() {
  return {.layouts = {{{"", ValueType::kFloat}}, {{"", ValueType::kHistogram}}}};
}

}  // namespace

Selector OwnedBy(uint64_t id) {
  return {*Matcher::Make(std::string(kOwnerTag), MatchType::kEqual, std::to_string(id))};
}

int64_t HiddenNumber(Tags tags, std::string_view name) {
  int64_t number = 0;
  if (const Label* tag = tags.Find(name)) {
    std::from_chars(tag->value.data(), tag->value.data() + tag->value.size(), number);
  }
  return number;
}

StepFolder::StepFolder(const Options& options, Cache& cache)
    : options_(options), outer_cache_(cache) {
  options_.directory = PathIn(options.directory);
  options_.memory_bytes /= 10;
  options_.head_bytes /= 4;
  options_.retention = {};
  options_.aggregates.clear();
}

Status StepFolder::Open(bool must_exist) {
  if (must_exist) {
    const std::string path = DataFolder(*options_.file_system, options_.directory).manifest.path();
    const Status found = options_.file_system->Size(path).status();
    if (found.code() == StatusCode::kNotFound) return Damage(path, 0, "the file is missing");
  }
  VARVE_ASSIGN(database_, LocalDatabase::Open(options_, Upkeep::kAll));
  outer_cache_.Cede(options_.memory_bytes);
  open_ = database_.get();
  return {};
}

std::shared_ptr<const Snapshot> StepFolder::TakeSnapshot() const {
  Database* open = database();
  return open == nullptr ? nullptr : open->TakeSnapshot();
}

uint64_t StepFolder::disk_bytes() const {
  Database* open = database();
  const Statistics statistics = open == nullptr ? Statistics() : open->GetStatistics();
  return statistics.log_disk_bytes + statistics.chunk_disk_bytes;
}

Status StepFolder::Replace(const AggregateRecord& record, TimeRange range, StepGrid steps,
                           const Formula::Outcome& outcome) {
  if (!database_) return {};
  VARVE_TRY(EndDoubt());
  const Selector own = OwnedBy(record.id);
  if (outcome.series.empty()) return Erase({&own, 1}, range);

  OutcomeKeys keys(record, outcome);
  VARVE_ASSIGN(const auto stored, TakeSnapshot()->Select({&own, 1}, {range}));
  VARVE_ASSIGN(const auto unchanged, FindUnchanged(*stored, range, steps, outcome, keys));
  if (!unchanged) VARVE_TRY(Erase({&own, 1}, range));

  // A point takes some 128 bytes on its way into the head, so this is a quarter of the memory.
  const size_t points_per_write =
      std::min<size_t>(options_.memory_bytes / 512, kMostPointsPerWrite);
  WriteBatch batch = BatchOfSteps();
  for (size_t series = 0; series < outcome.series.size(); ++series) {
    const Fingerprint fingerprint = keys.FingerprintOf(series);
    for (size_t step = 0; step < steps.count; ++step) {
      const double value = outcome.series[series].values[step];
      if (IsStaleMarker(value) || (unchanged && (*unchanged)[series * steps.count + step]))
        continue;
      batch.points.push_back(
          {fingerprint, keys.KeyOf(series), steps.time(step), IsHistogram(value) ? 1U : 0U});
      batch.words.push_back(ToStored(value, batch.text_pool).second);
    }
    const size_t weight = batch.points.size() + batch.text_pool.size() / 32;
    if (weight < points_per_write && series + 1 < outcome.series.size()) continue;
    VARVE_TRY(Write(batch, keys.decoder()));
    batch.points.clear();
    batch.words.clear();
    batch.text_pool.clear();
  }
  return {};
}

Status StepFolder::Add(const AggregateRecord& record, int64_t every_ns, WriteBatch& points,
                       KeyDecoder& keys) {
  VARVE_TRY(EndDoubt());
  OwnedKeys owned(keys, record.id, every_ns);
  for (WriteBatch::Point& point : points.points) point.key_fingerprint += owned.fingerprint();
  return Write(points, owned);
}

Status StepFolder::Erase(std::span<const Selector> selectors, TimeRange range) {
  if (!database_) return {};
  bool any = in_doubt_;
  for (const Selector& selector : selectors) {
    // What is too damaged to tell goes too.
    const Result<TimeRange> extent = TakeSnapshot()->Extent(selector, range);
    any |= !extent.ok() || !extent->empty();
  }
  if (!any) return {};
  Status erased = database_->Delete(selectors, range).status();
  in_doubt_ |= !erased.ok();
  return erased;
}

Status StepFolder::Write(const WriteBatch& batch, KeyDecoder& keys) {
  const Result<WriteOutcome> written = database_->Write(batch, keys, OnRefusal::kStoreNothing);
  in_doubt_ |= !written.ok();
  VARVE_TRY(written.status());
  if (written->points_refused == 0) return {};
  return {StatusCode::kUnprocessable, written->refusals[0].cause};
}

// Steps are compared with what is stored, which must therefore be what a restart would find. A
// write that succeeds ends the doubt about the log, and a delete that about the manifest.
Status StepFolder::EndDoubt() {
  if (!in_doubt_) return {};
  const AggregateRecord nobody{.aggregate = std::make_shared<Aggregate>(Aggregate{.name = "-"})};
  const Formula::Outcome one_series{.series = {{}}};
  OutcomeKeys keys(nobody, one_series);
  WriteBatch batch = BatchOfSteps();
  batch.points.push_back({keys.FingerprintOf(0), keys.KeyOf(0)});
  batch.words.push_back(0);
  VARVE_TRY(Write(batch, keys.decoder()));
  const Selector own = OwnedBy(nobody.id);
  VARVE_TRY(Erase({&own, 1}, {}));
  in_doubt_ = false;
  return {};
}

}  // namespace varve::engine
