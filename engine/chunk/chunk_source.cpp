#include "engine/chunk/chunk_source.h"

#include <algorithm>

#include "engine/chunk/column.h"
#include "engine/index/sorted_values.h"
#include "engine/read/extent_finder.h"

namespace varve::engine {

bool ChunkSource::AllPresentIn(TimeRange range) const {
  const ChunkSummary& summary = chunk_->summary();
  return range.Contains({summary.time_range.first, summary.latest_start}) ||
         range.Contains({summary.earliest_end, summary.time_range.last});
}

std::optional<Texts> ChunkSource::ListPresent(std::optional<std::string_view> name,
                                              TimeRange range) const {
  if (!AllPresentIn(range)) return std::nullopt;
  const LabelsSection& tags = contents_->labels;
  Texts texts;
  if (!name) {
    for (const LabelsSection::Name& each : tags.names) texts.push_back(tags.LabelsOf(each)[0].name);
    texts.push_back(kNameLabel);
  } else if (name == kNameLabel) {
    for (const Metric& metric : metrics()) texts.push_back(metric.name.value);
  } else if (const LabelsSection::Name* named = tags.Find(*name)) {
    texts.reserve(named->label_count);
    for (const Label& label : tags.LabelsOf(*named)) texts.push_back(label.value);
  }
  return texts;
}

// Blocks are decoded whole.
double ChunkSource::EstimateSamplesPerSeries(TimeRange range) const {
  const ChunkSummary& summary = chunk_->summary();
  constexpr uint64_t kSamplesPerBucket = sizeof(Bucket) / sizeof(Word);
  const double all =
      static_cast<double>(summary.samples + summary.buckets * kSamplesPerBucket) / summary.series;
  return std::min(all,
                  all * ShareCovered(summary.time_range, range) + compression::kMaxBlockValues);
}

Result<RowSet> ChunkSource::RowsWithTag(const Matcher& matcher, bool fits) const {
  const LabelsSection::Name* name = contents_->labels.Find(matcher.name());
  if (name == nullptr) return RowSet();
  const std::span<const Label> named = contents_->labels.LabelsOf(*name);
  Buffer<uint32_t> chosen;
  ForEachValue(
      matcher, fits, named, [](const Label& label) { return label.value; },
      [&](const Label& label) { chosen.push_back(&label - named.data()); });
  return RowsWith(*name, chosen);
}

Result<RowSet> ChunkSource::RowsWithMeasurement(std::span<const uint32_t> measurements) const {
  return RowsWith(contents_->labels.names.front(), measurements);
}

Result<RowSet> ChunkSource::RowsWith(const LabelsSection::Name& name,
                                     std::span<const uint32_t> chosen) const {
  if (chosen.empty()) return RowSet();
  VARVE_ASSIGN(const auto postings, chunk_->Postings(name, cache_));
  return chunk_->RowsIn(name, *postings, chosen);
}

std::vector<uint32_t> ChunkSource::MetricsNamed(const Matcher& matcher) const {
  std::vector<uint32_t> named;
  ForEachValue(
      matcher, !matcher.negated(), metrics(),
      [](const StoredMetric& metric) { return metric.name.value; },
      [&](const StoredMetric& metric) { named.push_back(&metric - metrics().data()); });
  return named;
}

// They were written in that order.
Status ChunkSource::Collect(std::span<const uint32_t> rows, const MetricMask& wanted,
                            std::optional<TimeRange> present_in, Hits& hits) const {
  if (present_in && AllPresentIn(*present_in)) present_in.reset();
  ExtentFinder extents(*this);
  const std::vector<GroupsSection::Group>& groups = contents_->groups.groups;
  const GroupsSection::Group* place = nullptr;
  std::shared_ptr<const RowGroup> group;
  for (const uint32_t row : rows) {
    if (place == nullptr || row - place->first_row >= place->row_count) {
      place = &*--std::ranges::upper_bound(groups, row, {}, &GroupsSection::Group::first_row);
      VARVE_ASSIGN(group, chunk_->Rows(*contents_, *place, cache_));
      hits.pins.push_back(group);
      hits.pinned_bytes += group->memory_bytes();
    }
    const Tags tags(labels().data(), group->LabelsOf(row - place->first_row).subspan(1));
    for (const RowGroup::Entry& entry : group->SeriesOf(row - place->first_row)) {
      if (!wanted.empty() && !wanted[entry.metric]) continue;
      const Part part = PartOf(entry);
      if (present_in) {
        VARVE_ASSIGN(const bool present, extents.IsPresent(part, *present_in));
        if (!present) continue;
      }
      hits.series.push_back({&metrics()[entry.metric], tags, entry.has_text, entry.has_histograms});
      hits.parts.push_back(part);
    }
  }
  return {};
}

std::unique_ptr<PartReader> ChunkSource::NewReader() const {
  return std::make_unique<ColumnReader>(chunk_->file(), cache_);
}

std::shared_ptr<const Source> ChunkSource::WithoutIndex() const {
  return std::make_shared<const ChunkSource>(chunk_, nullptr, cache_);
}

Result<std::shared_ptr<const Source>> OpenSource(std::shared_ptr<const Chunk> chunk, Cache& cache) {
  VARVE_ASSIGN(auto contents, chunk->Contents(cache));
  return std::make_shared<const ChunkSource>(std::move(chunk), std::move(contents), cache);
}

}  // namespace varve::engine
