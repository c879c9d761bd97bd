#include "engine/erase/erasures.h"

#include <algorithm>
#include "engine/read/extent_finder.h"
#include "engine/read/scan.h"

namespace varve::engine {

class Erasures::MaskedSource final : public Source {
 public:
  MaskedSource(std::shared_ptr<const Source> whole, std::shared_ptr<Erasures> erasures)
      : whole_(std::move(whole)), erasures_(std::move(erasures)) {}

  uint32_t row_count() const override { return whole_->row_count(); }
  std::span<const Label> labels() const override { return whole_->labels(); }
  std::span<const StoredMetric> metrics() const override { return whole_->metrics(); }
  TimeRange time_range() const override { return whole_->time_range(); }
  int64_t bucket_unit_ns() const override { return whole_->bucket_unit_ns(); }
  bool AllPresentIn(TimeRange) const override { return false; }
  double EstimateSamplesPerSeries(TimeRange range) const override {
    return whole_->EstimateSamplesPerSeries(range);
  }
  Result<RowSet> RowsWithTag(const Matcher& matcher, bool fits) const override {
    return whole_->RowsWithTag(matcher, fits);
  }
  Result<RowSet> RowsWithMeasurement(std::span<const uint32_t> measurements) const override {
    return whole_->RowsWithMeasurement(measurements);
  }
  std::vector<uint32_t> MetricsNamed(const Matcher& matcher) const override {
    return whole_->MetricsNamed(matcher);
  }
  void SortRows(Buffer<uint32_t>& rows, std::span<const uint32_t> label_rank) const override {
    const auto is_gone = [this](uint32_t row) {
      return erasures_->classes_[erasures_->class_of_row_[row]].is_gone;
    };
    rows.resize(std::ranges::remove_if(rows, is_gone).begin() - rows.begin());
    whole_->SortRows(rows, label_rank);
  }
  std::unique_ptr<PartReader> NewReader() const override { return whole_->NewReader(); }
  size_t index_bytes() const override { return whole_->index_bytes(); }
  std::shared_ptr<const Source> WithoutIndex() const override {
    return std::make_shared<const MaskedSource>(whole_->WithoutIndex(), erasures_);
  }

  Status Collect(std::span<const uint32_t> rows, const MetricMask& wanted,
                 std::optional<TimeRange> present_in, Hits& hits) const override {
    ExtentFinder extents(*whole_);
    while (!rows.empty()) {
      const uint32_t row_class = erasures_->class_of_row_[rows[0]];
      const auto differs = [&](uint32_t row) { return erasures_->class_of_row_[row] != row_class; };
      const size_t count = std::ranges::find_if(rows, differs) - rows.begin();
      const size_t first_hit = hits.series.size();
      const std::span<const uint32_t> alike = std::exchange(rows, rows.subspan(count)).first(count);
      if (erasures_->classes_[row_class].is_gone) continue;
      VARVE_TRY(whole_->Collect(alike, wanted, present_in, hits));
      if (row_class == 0) continue;
      Mask(row_class, first_hit, hits);
      VARVE_TRY(DropEmptied(first_hit, present_in, extents, hits));
    }
    return {};
  }

 private:
  void Mask(uint32_t row_class, size_t first_hit, Hits& hits) const {
    const std::lock_guard lock(erasures_->mutex_);
    for (size_t i = first_hit; i < hits.series.size(); ++i) {
      hits.parts[i].kept =
          erasures_->KeptOf(row_class, &MetricOf(hits.series[i]) - metrics().data());
    }
  }

  static Status DropEmptied(size_t first_hit, std::optional<TimeRange> present_in,
                            ExtentFinder& extents, Hits& hits) {
    size_t kept = first_hit;
    for (size_t i = first_hit; i < hits.series.size(); ++i) {
      const Part& part = hits.parts[i];
      if (part.kept != nullptr && part.kept->Overlapping({}).empty()) continue;
      if (part.kept != nullptr && present_in) {
        VARVE_ASSIGN(const bool present, extents.IsPresent(part, *present_in));
        if (!present) continue;
      }
      hits.series[kept] = hits.series[i];
      hits.parts[kept++] = part;
    }
    hits.series.resize(kept);
    hits.parts.resize(kept);
    return {};
  }

  const std::shared_ptr<const Source> whole_;
  const std::shared_ptr<Erasures> erasures_;
};

Result<std::shared_ptr<const Source>> Erasures::Apply(std::shared_ptr<const Source> source) {
  const std::lock_guard lock(mutex_);
  if (!resolved_) VARVE_TRY(Resolve(*source));
  resolved_ = true;
  return std::make_shared<const MaskedSource>(std::move(source), shared_from_this());
}

Status Erasures::Resolve(const Source& source) {
  terms_.clear();
  classes_.assign(1, {});
  class_of_row_.assign(source.row_count(), 0);
  for (uint32_t i = 0; i < tombstones_.size(); ++i) {
    for (const Selector& selector : tombstones_[i]->selectors) {
      VARVE_TRY(AddTerm(source, selector, {i, false}));
    }
    for (const Selector& selector : tombstones_[i]->exceptions) {
      VARVE_TRY(AddTerm(source, selector, {i, true}));
    }
  }
  for (uint32_t i = 0; i < classes_.size(); ++i) classes_[i].is_gone = IsGone(i);
  return {};
}

bool Erasures::IsGone(uint32_t row_class) const {
  uint32_t excepted = UINT32_MAX;
  for (; row_class != 0; row_class = classes_[row_class].parent) {
    const Term& term = terms_[classes_[row_class].term];
    if (term.is_exception) excepted = term.tombstone;
    if (term.tombstone != excepted && term.metrics.empty() &&
        tombstones_[term.tombstone]->range == TimeRange()) {
      return true;
    }
  }
  return false;
}

Status Erasures::AddTerm(const Source& source, const Selector& selector, Term term) {
  VARVE_ASSIGN(Match match, FindMatch(source, selector));
  std::map<uint32_t, uint32_t> refined;
  for (const uint32_t row : match.rows.ToArray()) {
    const auto [child, added] = refined.try_emplace(class_of_row_[row], classes_.size());
    if (added) classes_.push_back({class_of_row_[row], static_cast<uint32_t>(terms_.size())});
    class_of_row_[row] = child->second;
  }
  term.metrics = std::move(match.metrics);
  terms_.push_back(std::move(term));
  return {};
}

const TimeRanges* Erasures::KeptOf(uint32_t row_class, uint32_t metric) {
  const auto [entry, added] = kept_.try_emplace({row_class, metric});
  if (added) {
    std::vector<TimeRange> erased;
    // Walking backwards meets a tombstone's exceptions before its selectors.
    uint32_t excepted = UINT32_MAX;
    for (; row_class != 0; row_class = classes_[row_class].parent) {
      const Term& term = terms_[classes_[row_class].term];
      if (!term.metrics.empty() && !term.metrics[metric]) continue;
      if (term.is_exception) excepted = term.tombstone;
      if (term.tombstone != excepted) erased.push_back(tombstones_[term.tombstone]->range);
    }
    if (!erased.empty()) entry->second = TimeRanges::AllBut(std::move(erased));
  }
  return entry->second ? &*entry->second : nullptr;
}

}  // namespace varve::engine
