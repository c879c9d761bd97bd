#include "engine/write/clash_court.h"

#include <fmt/format.h>

namespace varve::engine {
namespace {

std::string ClashMessage(const Metric& stored, const Metric& written) {
  return fmt::format(
      "measurement {:?} with field {:?} would be the series {:?}, which with these tags is already "
      "measurement {:?} with field {:?}",
      written.measurement, written.field, written.name.value, stored.measurement, stored.field);
}

}  // namespace

Result<Selector> SelectorOf(const Metric& metric, Tags tags) {
  Selector selector;
  const auto require = [&](const Label& label) -> Status {
    VARVE_ASSIGN(Matcher matcher, Matcher::Make(std::string(label.name), MatchType::kEqual,
                                                std::string(label.value)));
    selector.push_back(std::move(matcher));
    return {};
  };
  VARVE_TRY(require(metric.name));
  for (const Label& tag : tags) VARVE_TRY(require(tag));
  return selector;
}

// Settles one batch.
class ClashCourt::Hearing {
 public:
  Hearing(ClashCourt& court, const Snapshot& stored, ResolvedBatch& batch)
      : court_(court), stored_(stored), batch_(batch), table_(court.catalog_.View()) {}

  Status Run() {
    const Entries& entries = batch_.entries;
    for (size_t i = 0, word = 0; i < entries.size(); ++i) {
      const Shape& shape = table_->shapes[entries.shapes[i]];
      const std::span<const Word> words = entries.words.subspan(word, shape.columns.size());
      word += words.size();
      if (court_.spellings_.IsContested(*table_, shape)) {
        VARVE_TRY(Hear(i, shape, words));
      } else {
        Keep(i, entries.rows[i], entries.shapes[i], words);
      }
    }
    batch_.own_words = std::move(words_);
    batch_.points = std::move(points_);
    kept_.words = batch_.own_words;
    kept_.text_pool = entries.text_pool;
    batch_.entries = std::move(kept_);
    return {};
  }

 private:
  Status Hear(size_t entry, const Shape& shape, std::span<const Word> words);
  Result<std::optional<Owner>> FindOwner(Fingerprint series, Owner claimant);
  Owner Intern(const StoredMetric& metric, uint32_t row_with_tags);
  uint32_t InternShape(std::span<const Column> columns) {
    return court_.catalog_.EditTable([&](RowTable& table) { return table.InternShape(columns); });
  }
  void Keep(size_t entry, uint32_t row, uint32_t shape, std::span<const Word> words) {
    kept_.Add(row, shape, batch_.entries.times[entry]);
    points_.push_back(batch_.points[entry]);
    words_.Append(words);
  }

  ClashCourt& court_;
  const Snapshot& stored_;
  ResolvedBatch& batch_;
  const std::shared_ptr<const TableView> table_;
  Owners claims_;  // By this batch. They are forgotten, in case it is not stored.

  Entries kept_;
  Buffer<uint32_t> points_;
  Buffer<Word> words_;
};

Status ClashCourt::Hearing::Hear(size_t entry, const Shape& shape, std::span<const Word> words) {
  const auto row = static_cast<uint32_t>(batch_.entries.rows[entry]);
  const Fingerprint tags = table_->TagsOf(row).fingerprint();
  std::vector<std::pair<Fingerprint, Owner>> unowned;
  std::vector<std::pair<size_t, Owner>> joining;  // By column.
  for (size_t i = 0; i < shape.columns.size(); ++i) {
    const Owner claimant{row, shape.columns[i].metric};
    if (claimant.metric == Column::kOverridden) continue;
    const StoredMetric& metric = table_->metrics[claimant.metric];
    if (!court_.spellings_.IsContested(metric)) continue;
    const Fingerprint series = tags + metric.name.fingerprint;
    VARVE_ASSIGN(const std::optional<Owner> owner, FindOwner(series, claimant));
    if (!owner) unowned.emplace_back(series, claimant);
    if (!owner || owner == claimant) continue;
    const std::shared_ptr<const TableView> table = court_.catalog_.View();
    Owner spelling = *owner;
    if (metric.spelled && !table->metrics[owner->metric].spelled) {
      spelling = court_.joiners_.try_emplace(series, claimant).first->second;
    }
    const StoredMetric& owning = table->metrics[spelling.metric];
    if (owning.spelled && metric.spelled && spelling != claimant) {
      batch_.Refuse(batch_.points[entry], ClashMessage(owning, metric));
      return {};
    }
    joining.emplace_back(i, *owner);
  }

  claims_.insert(unowned.begin(), unowned.end());
  if (joining.empty()) {
    Keep(entry, row, batch_.entries.shapes[entry], words);
    return {};
  }
  std::vector<Column> staying(shape.columns.begin(), shape.columns.end());
  for (const auto& [i, owner] : joining) {
    const Column column{owner.metric, staying[i].type};
    Keep(entry, owner.row, InternShape({&column, 1}), words.subspan(i, 1));
    staying[i].metric = Column::kOverridden;
  }
  if (joining.size() < staying.size()) Keep(entry, row, InternShape(staying), words);
  return {};
}

Result<std::optional<ClashCourt::Owner>> ClashCourt::Hearing::FindOwner(Fingerprint series,
                                                                        Owner claimant) {
  for (const Owners* owners : {&court_.stored_owners_, &claims_}) {
    if (const auto known = owners->find(series); known != owners->end()) return known->second;
  }
  const Tags tags = table_->TagsOf(claimant.row);
  VARVE_ASSIGN(const Selector selector, SelectorOf(table_->metrics[claimant.metric], tags));
  VARVE_ASSIGN(const auto selection, stored_.Select({&selector, 1}, {.only_present = true}));
  for (const Series& found : selection->series()) {
    if (found.tags.size() != tags.size()) continue;
    return court_.stored_owners_[series] = Intern(MetricOf(found), claimant.row);
  }
  return std::nullopt;
}

ClashCourt::Owner ClashCourt::Hearing::Intern(const StoredMetric& metric, uint32_t row_with_tags) {
  Buffer<uint32_t> labels;
  labels.Append(table_->LabelsOf(row_with_tags));
  return court_.catalog_.EditTable([&](RowTable& table) {
    labels[0] = table.InternLabel({kMeasurementLabel, metric.measurement});
    return Owner{table.InternRow(labels), table.InternMetric(labels[0], metric.written_field())};
  });
}

Status ClashCourt::Settle(const Snapshot& stored, uint64_t erasures, ResolvedBatch& batch) {
  if (std::exchange(erasures_, erasures) != erasures) {
    stored_owners_.clear();
    joiners_.clear();
  }
  return Hearing(*this, stored, batch).Run();
}

}  // namespace varve::engine
