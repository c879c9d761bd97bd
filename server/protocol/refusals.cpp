#include "server/protocol/refusals.h"

#include <algorithm>

#include "server/protocol/line/source.h"
#include "server/protocol/text.h"

namespace varve::server {

void RefuseLineIfFailed(const Status& verdict, std::string_view line, IngestReport& report) {
  if (verdict.ok()) return;
  ++report.refused;
  if (!CanListMore(report)) return;
  report.refusals.push_back(
      {report.lines, std::string(verdict.message()), Excerpt(line, kRefusalTextBytes)});
}

void CountPoint(const engine::WriteBatch::Point& point, const Status& verdict,
                engine::WriteOutcome& outcome) {
  if (verdict.ok()) {
    ++outcome.points_stored;
  } else if (++outcome.points_refused <= engine::WriteOutcome::kMaxRefusalsListed) {
    outcome.refusals.push_back({point.origin, std::string(verdict.message())});
  }
}

std::string LineOf(std::string_view key, std::string_view body) {
  return Excerpt(line::Source(body).RestOfLine(key.data()), kRefusalTextBytes);
}

void AddOutcome(const engine::WriteOutcome& outcome, const engine::WriteBatch& batch,
                std::string (*describe)(std::string_view key, std::string_view body),
                std::string_view body, IngestReport& report) {
  report.stored += outcome.points_stored;
  report.refused += outcome.points_refused;
  std::vector<Refusal>& listed = report.refusals;
  for (const auto& [origin, cause] : outcome.refusals) {
    const auto place = std::ranges::lower_bound(listed, origin, {}, &Refusal::number);
    if (place != listed.end() && place->number == origin) continue;  // Another sample of a series.
    const auto* const point =
        std::ranges::lower_bound(batch.points, origin, {}, &engine::WriteBatch::Point::origin);
    listed.insert(place, {origin, cause, describe(point->key, body)});
  }
  listed.resize(std::min(listed.size(), engine::WriteOutcome::kMaxRefusalsListed));
}

}  // namespace varve::server
