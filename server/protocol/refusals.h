#pragma once

// Fills an IngestReport.

#include <cstddef>
#include <string>
#include <string_view>

#include "engine/write_batch.h"
#include "server/protocol/ingest.h"

namespace varve::server {

// Enough of a line or a series to recognize it by.
inline constexpr size_t kRefusalTextBytes = 256;

inline bool CanListMore(const IngestReport& report) {
  return report.refusals.size() < engine::WriteOutcome::kMaxRefusalsListed;
}

// Refuses the last line that `report` has counted, unless `verdict` is a success.
void RefuseLineIfFailed(const Status& verdict, std::string_view line, IngestReport& report);

// For a dry run: counts a point as stored, or as refused for `verdict`.
void CountPoint(const engine::WriteBatch::Point& point, const Status& verdict,
                engine::WriteOutcome& outcome);

// The text of a Refusal whose key starts a line of `body`.
std::string LineOf(std::string_view key, std::string_view body);

// Adds what became of `batch`, whose origins never fall, to what its decoder has refused.
// `describe` gives a Refusal's text from its point's key.
void AddOutcome(const engine::WriteOutcome& outcome, const engine::WriteBatch& batch,
                std::string (*describe)(std::string_view key, std::string_view body),
                std::string_view body, IngestReport& report);

}  // namespace varve::server
