#include "engine/aggregate/step_import.h"

#include <numeric>

namespace varve::engine {
namespace {

std::optional<size_t> FindOwner(std::string_view key, KeyDecoder& keys, const LedgerView& ledger) {
  RowLabels row;
  if (!keys.Decode(key, row).ok()) return std::nullopt;
  std::ranges::sort(row.tags, {}, &Label::name);
  std::vector<uint32_t> ids(row.tags.size());
  std::ranges::iota(ids, 0);
  const Metric metric{{kNameLabel, row.measurement}, row.measurement};
  for (const size_t index : ledger.roster->WithName(row.measurement)) {
    const AggregateRecord& record = ledger[index];
    if (!record.retired && record.aggregate->MayYield(metric, {row.tags.data(), ids})) return index;
  }
  return std::nullopt;
}

void CopyPoint(const WriteBatch& from, size_t index, WriteBatch& to) {
  if (to.layouts.empty()) to.layouts = from.layouts;
  const WriteBatch::Point& point = from.points[index];
  const Word word = from.words[index];
  to.points.push_back(point);
  to.words.push_back(IsPooled(from.layouts[point.layout][0].type)
                         ? to.AddText(TextOf(word, from.text_pool.view()))
                         : word);
}

}  // namespace

SortedSteps SortedSteps::Of(const WriteBatch& batch, KeyDecoder& keys, const LedgerView& ledger) {
  SortedSteps sorted;
  std::optional<size_t> owner;
  for (size_t i = 0; i < batch.points.size(); ++i) {
    const WriteBatch::Point& point = batch.points[i];
    if (i == 0 || point.key_fingerprint != batch.points[i - 1].key_fingerprint) {
      owner = FindOwner(point.key, keys, ledger);
    }
    if (!owner) {
      CopyPoint(batch, i, sorted.others);
      continue;
    }
    Share& share = sorted.by_aggregate[*owner];
    CopyPoint(batch, i, share.points);
    share.steps.Add({Saturate(WideTime{point.time} - batch.step_length_ns + 1), point.time});
  }
  return sorted;
}

}  // namespace varve::engine
