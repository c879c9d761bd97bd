#include "engine/check/chunk_damage.h"

#include <algorithm>

#include "engine/base/error.h"
#include "engine/check/column_verifier.h"

namespace varve::engine {
namespace {

template <typename Items, typename Key>
bool Rises(const Items& items, Key key) {
  return std::ranges::adjacent_find(items, std::greater_equal(), key) == std::end(items);
}

bool IsInOrder(const ChunkContents& contents) {
  const std::vector<Label>& labels = contents.labels.labels;
  const std::vector<StoredMetric>& metrics = contents.metrics.metrics;
  const auto has_its_measurement = [&](const StoredMetric& metric) {
    return labels[metric.measurement_label].value == metric.measurement;
  };
  return Rises(labels, [](const Label& label) { return std::pair(label.name, label.value); }) &&
         Rises(contents.labels.names, [&](auto name) { return labels[name.first_label].name; }) &&
         Rises(metrics,
               [](auto metric) { return std::pair(metric.name.value, metric.spelling()); }) &&
         std::ranges::all_of(metrics, has_its_measurement);
}

// The numbers of the pages that fail their checksum, among a file's first `file_bytes`.
Result<std::vector<uint64_t>> DamagedPagesOf(FileSystem& file_system, const std::string& path,
                                             uint64_t file_bytes) {
  std::vector<uint64_t> damaged;
  Bytes page;
  for (uint64_t number = 0; number * kStoredPageBytes < file_bytes; ++number) {
    page.resize(std::min(kStoredPageBytes, file_bytes - number * kStoredPageBytes));
    const Status read = file_system.ReadAt(path, number * kStoredPageBytes, page);
    if (read.code() != StatusCode::kCorruption) VARVE_TRY(read);
    if (!read.ok() || !IsSoundPage(page.view(), number)) damaged.push_back(number);
  }
  return damaged;
}

class Inspector {
 public:
  Inspector(const NumberedFiles& files, const ChunkRecord& record)
      : files_(files), chunk_(files, cache_, record), columns_(chunk_, cache_) {}

  Result<ChunkDamage> Run() && {
    // Reading the contents reports a missing file.
    if (Status pages = InspectPages(); !pages.ok() && pages.code() != StatusCode::kNotFound)
      return pages;
    VARVE_ASSIGN(damage_.all_lost, IsDamage(LoadContents()));
    if (damage_.all_lost) return std::move(damage_);
    for (const GroupsSection::Group& place : contents_->groups.groups) {
      VARVE_TRY(InspectGroup(place));
    }
    for (const LabelsSection::Name& name : contents_->labels.names) {
      VARVE_ASSIGN(const bool lost, IsDamage(InspectPostings(name)));
      damage_.postings_lost |= lost;
    }
    VARVE_TRY(IsDamage(CompareTotals()).status());
    return std::move(damage_);
  }

 private:
  // Passes on any other failure. Most faults only follow from the first, so they are not listed.
  Result<bool> IsDamage(const Status& status) {
    if (status.ok()) return false;
    if (status.code() != StatusCode::kCorruption) return status;
    if (damage_.empty()) damage_.faults.push_back(status);
    return true;
  }

  Status InspectPages() {
    const std::string& path = chunk_.file().path();
    const uint64_t listed_bytes = chunk_.record().file_bytes;
    VARVE_ASSIGN(const uint64_t file_bytes, files_.file_system().Size(path));
    const uint64_t common_bytes = std::min(file_bytes, listed_bytes);
    if (file_bytes != listed_bytes) {
      const std::string cause = fmt::format("it has {} bytes, not {}", file_bytes, listed_bytes);
      damage_.faults.push_back(Damage(path, common_bytes, cause));
    }
    VARVE_ASSIGN(const std::vector<uint64_t> pages,
                 DamagedPagesOf(files_.file_system(), path, common_bytes));
    for (size_t first = 0, count = 0; first < pages.size(); first += count) {
      for (count = 1; first + count < pages.size(); ++count) {
        if (pages[first + count] != pages[first] + count) break;
      }
      damage_.faults.push_back(PagesDamaged(path, pages[first], count));
    }
    return {};
  }

  Status LoadContents() {
    VARVE_ASSIGN(contents_, chunk_.Contents(cache_));
    if (IsInOrder(*contents_)) return {};
    return chunk_.file().Damaged(chunk_.file().size(), "its dictionary is out of order");
  }

  Status InspectGroup(const GroupsSection::Group& place) {
    const auto group = LoadGroup(place);
    VARVE_ASSIGN(const bool lost, IsDamage(group.status()));
    label_sums_.resize(place.first_row + place.row_count);
    for (uint32_t i = 0; i < place.row_count; ++i) {
      const uint32_t row = place.first_row + i;
      if (lost) {
        damage_.lost_rows.try_emplace(row);
        continue;
      }
      for (const uint32_t label : (*group)->LabelsOf(i)) label_sums_[row] += HashOf(label);
      for (const RowGroup::Entry& entry : (*group)->SeriesOf(i)) {
        VARVE_TRY(InspectColumn(row, entry));
      }
    }
    return {};
  }

  Result<std::shared_ptr<const RowGroup>> LoadGroup(const GroupsSection::Group& place) {
    VARVE_ASSIGN(auto group, chunk_.Rows(*contents_, place, cache_));
    for (size_t row = 0; row < group->row_count(); ++row) {
      if (!IsNextRow(group->LabelsOf(row), group->SeriesOf(row))) {
        return chunk_.file().Damaged(place.index.offset, "a row is malformed or out of order");
      }
      last_row_.assign(group->LabelsOf(row).begin(), group->LabelsOf(row).end());
    }
    return group;
  }

  bool IsNextRow(std::span<const uint32_t> labels, std::span<const RowGroup::Entry> series) const {
    const auto is_of_row = [&](const RowGroup::Entry& entry) {
      return contents_->metrics.metrics[entry.metric].measurement_label == labels[0];
    };
    return std::ranges::lexicographical_compare(last_row_, labels) &&
           Rises(labels, [this](uint32_t label) { return contents_->labels.labels[label].name; }) &&
           Rises(series, [](auto entry) { return entry.metric * 2U + entry.holds_buckets; }) &&
           !series.empty() && std::ranges::all_of(series, is_of_row);
  }

  Status InspectColumn(uint32_t row, const RowGroup::Entry& entry) {
    const Result<size_t> count = columns_.Verify(entry);
    VARVE_ASSIGN(const bool lost, IsDamage(count.status()));
    if (lost) {
      VARVE_ASSIGN((damage_.lost_times[{row, entry.metric, entry.holds_buckets}]),
                   columns_.FindLostTimes(entry));
      return {};
    }
    (entry.holds_buckets ? buckets_ : samples_) += *count;
    return IsDamage(columns_.VerifySummaries(entry)).status();
  }

  Status InspectPostings(const LabelsSection::Name& name) {
    VARVE_ASSIGN(const auto postings, chunk_.Postings(name, cache_));
    for (uint32_t i = 0; i < name.label_count; ++i) {
      VARVE_ASSIGN(const RowSet rows, chunk_.RowsIn(name, *postings, {&i, 1}));
      for (const uint32_t row : rows.ToArray()) {
        if (row >= label_sums_.size()) {
          return chunk_.file().Damaged(name.postings.offset, "a posting list is malformed");
        }
        if (const auto lost = damage_.lost_rows.find(row); lost != damage_.lost_rows.end()) {
          lost->second.push_back(name.first_label + i);
        } else {
          label_sums_[row] -= HashOf(name.first_label + i);
        }
      }
    }
    return {};
  }

  Status CompareTotals() const {
    if (samples_ == chunk_.summary().samples && buckets_ == chunk_.summary().buckets &&
        std::ranges::all_of(label_sums_, std::logical_not())) {
      return {};
    }
    return chunk_.file().Damaged(chunk_.file().size(), "its postings or totals belie its rows");
  }

  uint64_t HashOf(uint32_t label) const { return contents_->labels.labels[label].fingerprint.low; }

  const NumberedFiles& files_;
  Cache cache_{kWalkCacheBytes};
  const Chunk chunk_;
  ColumnVerifier columns_;
  std::shared_ptr<const ChunkContents> contents_;
  ChunkDamage damage_;

  std::vector<uint32_t> last_row_;
  std::vector<uint64_t> label_sums_;  // Each row's labels, less those whose postings list it.
  uint64_t samples_ = 0;
  uint64_t buckets_ = 0;
};

}  // namespace

Result<ChunkDamage> ChunkDamage::Find(const NumberedFiles& files, const ChunkRecord& record) {
  return Inspector(files, record).Run();
}

}  // namespace varve::engine
