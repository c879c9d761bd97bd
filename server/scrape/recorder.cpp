#include "server/scrape/recorder.h"

#include "engine/base/error.h"
#include "server/http/text.h"

namespace varve::server::scrape {
namespace {

constexpr std::array<std::string_view, 5> kReportNames = {
    "up", "scrape_duration_seconds", "scrape_samples_scraped",
    "scrape_samples_post_metric_relabeling", "scrape_series_added"};

// Of a sample or a description, on its way into the database.
constexpr size_t kBytesPerLine = 256;

Status TooMuch(const SeriesAllowance& allowance) {
  return Error(StatusCode::kLimit,
               "the series pass the memory limit for scraping, of {} bytes for all targets and "
               "half that for one; drop some, or raise --memory",
               allowance.max_bytes);
}

void AppendLabels(const Labels& labels, Bytes& key) {
  for (const auto& [name, value] : labels) AppendLabel(name, value, key);
}

// Where both have a label, honor_labels lets the exposed one stand, even if it is empty. Otherwise
// that one is kept under another name.
Labels Join(const ExposedLabels& exposed, const Target& target) {
  Labels labels(exposed.begin(), exposed.end());
  std::vector<Labels::node_type> displaced;
  for (const auto& [name, value] : target.labels) {
    if (!target.job->honor_labels && labels.contains(name))
      displaced.push_back(labels.extract(name));
    labels.emplace(name, value);
  }
  std::erase_if(labels, [](const auto& label) { return label.second.empty(); });
  std::ranges::stable_sort(displaced, {}, [](const auto& label) { return label.key().size(); });
  for (Labels::node_type& label : displaced) {
    while (!label.mapped().empty() &&
           (labels.contains(label.key()) || target.labels.contains(label.key()))) {
      label.key().insert(0, "exported_");
    }
    if (!label.mapped().empty()) labels.insert(std::move(label));
  }
  return labels;
}

}  // namespace

Status Recorder::Record(const Target& target, const Scrape& scrape, SeriesBatch& batch) {
  const bool is_new_job = std::exchange(job_, target.job) != target.job;
  jobs_ += is_new_job ? 1 : 0;
  outdated_bytes_ = is_new_job ? used_bytes_ : 0;
  ++scrapes_;
  std::vector<Sample> samples;
  samples.reserve(order_.size());
  Counts counts;
  Status status =
      scrape.status.ok() ? ReadPage(target, scrape, samples, counts, batch) : scrape.status;
  if (!status.ok()) {
    ++scrapes_;
    samples.clear();
  }
  order_.resize(status.ok() ? counts.distinct : 0);
  // Markers come first, so that a series which is only spelled anew overwrites its own.
  if (order_.size() != series_.size()) Sweep(scrape.time, batch);
  for (const auto& [series, time, value] : samples) {
    // As in Prometheus, a series with times of its own gets no marker.
    series->is_live = !time;
    batch.Name(series->key, 0);
    batch.AddFloat(time.value_or(scrape.time), value);
  }
  const std::array<double, kReportNames.size()> report = {
      status.ok() ? 1.0 : 0.0, scrape.seconds, static_cast<double>(counts.scraped),
      static_cast<double>(counts.kept), static_cast<double>(status.ok() ? counts.added : 0)};
  AddReport(target, scrape.time, report, batch);
  return status;
}

void Recorder::Retire(const Target& target, Timestamp time, SeriesBatch& batch) {
  if (scrapes_++ == 0) return;
  order_.clear();
  Sweep(time, batch);
  AddReport(target, time,
            std::vector(kReportNames.size(), std::bit_cast<double>(engine::kStaleMarker)), batch);
}

Status Recorder::ReadPage(const Target& target, const Scrape& scrape, std::vector<Sample>& samples,
                          Counts& counts, SeriesBatch& batch) {
  const Job& job = *target.job;
  std::vector<std::string_view> descriptions;
  bool has_ended = false;
  const auto read_line = [&](std::string_view text) -> Status {
    VARVE_ASSIGN(ExposedLine line, ExposedLine::Parse(text, scrape.is_open_metrics));
    if (line.kind == ExposedLine::kDescription) descriptions.push_back(line.series);
    has_ended = line.kind == ExposedLine::kEnd || (has_ended && line.kind == ExposedLine::kOther);
    if (line.kind != ExposedLine::kSample) return {};
    ++counts.scraped;
    batch.report().exemplars_skipped += line.has_exemplar ? 1 : 0;
    VARVE_ASSIGN(const Table::pointer entry, Find(target, line.series, counts, batch));
    Series* const series = &entry->second;
    const bool is_repeat = std::exchange(series->last_scrape, scrapes_) == scrapes_;
    if (!is_repeat) {
      if (counts.distinct == order_.size()) order_.emplace_back();
      order_[counts.distinct++] = entry;
    }
    if (series->key.empty()) return {};
    __builtin_prefetch(series->key.data());
    ++counts.kept;
    if (!job.honor_timestamps) line.time.reset();
    if (!is_repeat || line.time) samples.push_back({series, line.time, line.value});
    return {};
  };
  size_t number = 1;
  for (std::string_view rest = scrape.body; !rest.empty(); ++number) {
    if (const Status read = read_line(TakeUntil(rest, '\n')); !read.ok()) {
      return Error(read.code(), "line {}: {}", number, read.message());
    }
    if ((samples.size() + descriptions.size()) * kBytesPerLine > allowance_.max_bytes) {
      return TooMuch(allowance_);
    }
  }
  if (scrape.is_open_metrics && !has_ended) {
    return {StatusCode::kInvalid, "the page is OpenMetrics, and does not end with # EOF"};
  }
  if (job.sample_limit != 0 && counts.kept > job.sample_limit) {
    return Error(StatusCode::kLimit, "its {} samples pass the sample_limit of {}", counts.kept,
                 job.sample_limit);
  }
  Describe(descriptions, batch);
  return {};
}

Result<Recorder::Table::pointer> Recorder::Find(const Target& target, std::string_view spelled,
                                                Counts& counts, SeriesBatch& batch) {
  const Fingerprint spelling = FingerprintOf(spelled) + Fingerprint{jobs_, 0};
  constexpr size_t kAhead = 4;
  const size_t place = counts.distinct;
  if (place + kAhead < order_.size()) __builtin_prefetch(order_[place + kAhead]);
  if (place < order_.size() && order_[place]->first == spelling) return order_[place];
  if (const auto known = series_.find(spelling); known != series_.end()) return &*known;
  VARVE_ASSIGN(std::string key, KeyOf(target, spelled, batch));
  const size_t bytes = BytesOf(key);
  // One target may take half, so that a huge one leaves room for the others.
  if (used_bytes_ + bytes > allowance_.max_bytes / 2 + outdated_bytes_ ||
      allowance_.used_bytes > allowance_.max_bytes + outdated_bytes_) {
    return TooMuch(allowance_);
  }
  used_bytes_ += bytes;
  allowance_.used_bytes += bytes;
  counts.added += key.empty() ? 0 : 1;
  return &*series_.emplace(spelling, Series{std::move(key)}).first;
}

Result<std::string> Recorder::KeyOf(const Target& target, std::string_view spelled,
                                    SeriesBatch& batch) {
  ExposedLabels exposed;
  VARVE_TRY(ReadExposedLabels(spelled, exposed));
  Labels labels = Join(exposed, target);
  if (!Relabel(target.job->sample_rules, labels) || labels.empty()) return std::string();
  Bytes key;
  AppendLabels(labels, key);
  // The engine would refuse this series alone, and store the rest of the page.
  engine::RowLabels row;
  VARVE_TRY(batch.keys().Decode(key.view(), row));
  return std::string(key.view());
}

void Recorder::Describe(std::span<const std::string_view> descriptions, SeriesBatch& batch) {
  Fingerprint all;
  for (const std::string_view line : descriptions) all += FingerprintOf(line);
  if (std::exchange(descriptions_, all) == all) return;
  std::vector<engine::MetricMetadata> families;
  for (const std::string_view line : descriptions) AddDescription(line, families);
  for (engine::MetricMetadata& family : families) batch.Describe(std::move(family));
}

void Recorder::Sweep(Timestamp time, SeriesBatch& batch) {
  const size_t before = used_bytes_;
  absl::erase_if(series_, [&](const auto& entry) {
    const Series& series = entry.second;
    if (series.last_scrape == scrapes_) return false;
    used_bytes_ -= BytesOf(series.key);
    if (!series.is_live) return true;
    batch.NameByCopy(series.key, 0);
    batch.Add(time, engine::kStaleMarker);
    return true;
  });
  allowance_.used_bytes -= before - used_bytes_;
  if (used_bytes_ >= before / 2) return;
  series_.rehash(0);
  order_.shrink_to_fit();
}

void Recorder::AddReport(const Target& target, Timestamp time, std::span<const double> values,
                         SeriesBatch& batch) {
  Bytes key;
  for (size_t i = 0; i < kReportNames.size(); ++i, key.clear()) {
    AppendLabel(engine::kNameLabel, kReportNames[i], key);
    AppendLabels(target.labels, key);
    batch.NameByCopy(key.view(), 0);
    batch.AddFloat(time, values[i]);
  }
}

size_t Recorder::BytesOf(const std::string& key) {
  constexpr size_t kOverheadBytes = 56;  // Of the heap, the table's slots and the order.
  return sizeof(Fingerprint) + sizeof(Series) + kOverheadBytes + key.size();
}

}  // namespace varve::server::scrape
