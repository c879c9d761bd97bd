#pragma once

// What the write protocols share.

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace varve::server {

// The label that holds a request's database.
inline constexpr std::string_view kDatabaseLabel = "db";

// Limits far above real use, which keep one stray line from swelling the index or a block.
inline constexpr size_t kMaxKeyBytes = size_t{1} << 20;    // A measurement and its tags, as sent.
inline constexpr size_t kMaxNameBytes = size_t{64} << 10;  // A measurement, field, label or value.
inline constexpr size_t kMaxLabels = 1'000;
inline constexpr size_t kMaxFieldsPerLine = 100'000;
inline constexpr size_t kMaxStringBytes = size_t{16} << 20;
// Line numbers and the places of strings have 32 bits. Beyond this a whole body is kLimit.
inline constexpr size_t kMaxDecodedBodyBytes = size_t{1} << 31;

// The types of metric families, in the order of remote write's numbers for them.
inline constexpr std::array<std::string_view, 8> kMetricTypes = {
    "unknown", "counter", "gauge", "histogram", "gaugehistogram", "summary", "info", "stateset"};

// A line or a series that was not stored. Its text is valid UTF-8, whatever was sent.
struct Refusal {
  uint32_t number = 0;  // Of the physical line, or of the series within its request; from 1.
  std::string cause;
  std::string text;  // The start of the line, or the series as a selector.
};

// What became of a request, counted in lines for text, in data points for OTLP and otherwise in
// samples.
struct IngestReport {
  size_t stored = 0;
  size_t refused = 0;
  // The first ones, at most WriteOutcome::kMaxRefusalsListed, in the order they were sent.
  std::vector<Refusal> refusals;
  size_t exemplars_skipped = 0;  // No fault: they are not among the refused.
  uint32_t lines = 0;            // Of a body of text, blank ones and all.
};

}  // namespace varve::server
