#include "server/protocol/series_batch.h"

#include <algorithm>

#include "server/protocol/refusals.h"
#include "server/protocol/text.h"

namespace varve::server {

using engine::ValueType;

SeriesBatch::SeriesBatch(std::string_view database, std::span<const engine::Label> labels,
                         engine::WriteBatch& batch)
    : context_(LabelKeyContext(database, labels)), decoder_(database, labels), batch_(batch) {
  batch_.Clear();
  // A point's layout is its type.
  for (size_t type = 0; type < engine::kValueTypeCount; ++type) {
    batch_.layouts.push_back({{"", static_cast<ValueType>(type)}});
  }
}

bool SeriesBatch::AddHistogram(Timestamp time, HistogramDraft& histogram) {
  const size_t start = batch_.text_pool.size();
  if (histogram.is_stale()) {
    Add(time, engine::kStaleMarker);
  } else if (const Status packed = histogram.Pack(batch_.text_pool); packed.ok()) {
    Add(time, engine::TextWord(start, batch_.text_pool.size() - start), ValueType::kHistogram);
  } else {
    Refuse(packed.message());
    return false;
  }
  return true;
}

void SeriesBatch::Refuse(std::string_view cause) {
  ++report_.refused;
  const std::vector<Refusal>& listed = report_.refusals;
  if (!CanListMore(report_) || (!listed.empty() && listed.back().number == point_.origin)) return;
  report_.refusals.push_back({point_.origin, std::string(cause), SpellKey(point_.key)});
}

// A flaw in a description is no reason to refuse a request.
void SeriesBatch::Describe(engine::MetricMetadata metadata) {
  for (std::string* text : {&metadata.name, &metadata.help, &metadata.unit}) {
    if (!IsUtf8(*text) || text->size() > kMaxNameBytes) *text = Excerpt(*text, kMaxNameBytes);
    batch_.decoder_bytes += sizeof metadata + text->size();
  }
  if (!metadata.name.empty()) metadata_.push_back(std::move(metadata));
}

Status SeriesBatch::Store(engine::Database& database) {
  VARVE_TRY(batch_.Reserve());
  if (!batch_.points.empty()) VARVE_TRY(StoreSamples(database));
  return metadata_.empty() ? Status() : StoreMetadata(database);
}

// Senders repeat it in every request, and two that differ would each look like a change to store.
Status SeriesBatch::StoreMetadata(engine::Database& database) {
  const auto name = &engine::MetricMetadata::name;
  std::ranges::reverse(metadata_);
  std::ranges::stable_sort(metadata_, {}, name);
  metadata_.erase(std::ranges::unique(metadata_, {}, name).begin(), metadata_.end());
  return database.UpdateMetadata(metadata_);
}

// The database lists only the first few. With no field to spell, it refuses only for labels.
void SeriesBatch::ForEachRefused(
    std::span<const engine::Matcher> match,
    const std::function<void(const engine::WriteBatch::Point&)>& visit) {
  if (report_.stored == batch_.points.size()) return;
  engine::RowLabels row;
  const auto is_met = [&](const engine::Matcher& matcher) {
    if (matcher.name() == engine::kNameLabel) return matcher.Matches(row.measurement);
    const auto tag = std::ranges::find(row.tags, matcher.name(), &engine::Label::name);
    return matcher.Matches(tag == row.tags.end() ? "" : tag->value);
  };
  std::optional<Fingerprint> last_key;
  bool is_allowed = false;
  for (const engine::WriteBatch::Point& point : batch_.points) {
    if (std::exchange(last_key, point.key_fingerprint) != point.key_fingerprint) {
      is_allowed =
          DecodeSorted(point.key, decoder_, row).ok() && std::ranges::all_of(match, is_met);
    }
    if (!is_allowed) visit(point);
  }
}

// Labels are parsed only during the write, yet a broken one must leave nothing stored. So the first
// try is all or nothing, and only if it is refused are all labels looked into.
Status SeriesBatch::StoreSamples(engine::Database& database) {
  VARVE_ASSIGN(engine::WriteOutcome outcome,
               database.Write(batch_, decoder_, engine::OnRefusal::kStoreNothing));
  if (outcome.points_refused != 0) {
    const char* last_key = nullptr;
    for (const engine::WriteBatch::Point& point : batch_.points) {
      if (std::exchange(last_key, point.key.data()) != point.key.data()) ThrowIfBroken(point.key);
    }
    VARVE_ASSIGN(outcome, database.Write(batch_, decoder_, engine::OnRefusal::kStoreTheRest));
  }
  AddOutcome(outcome, batch_, SpellKey, {}, report_);
  return {};
}

}  // namespace varve::server
