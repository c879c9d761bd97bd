#include "server/protocol/series_batch.h"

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
  return metadata_.empty() ? Status() : database.UpdateMetadata(metadata_);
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
