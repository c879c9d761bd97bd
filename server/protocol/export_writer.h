#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

#include "compression/buffer.h"
#include "engine/base/status.h"
#include "engine/model/value.h"
#include "engine/snapshot.h"

namespace varve::server {

enum class ExportFormat : uint8_t { kLineProtocol, kJsonLines, kCsv };

// Reads a `format` parameter: "lp" (also for an empty one), "jsonl" or "csv". Fails with kInvalid.
Result<ExportFormat> ParseExportFormat(std::string_view text);

// The words of JSON Lines and CSV. The first are by ValueType.
inline constexpr std::array<std::string_view, engine::kValueTypeCount> kTypeNames = {
    "float", "int", "uint", "bool", "string", "histogram"};
inline constexpr std::pair<std::string_view, double engine::Bucket::*> kBucketFigures[] = {
    {"first", &engine::Bucket::first}, {"last", &engine::Bucket::last},
    {"min", &engine::Bucket::min},     {"max", &engine::Bucket::max},
    {"sum", &engine::Bucket::sum},     {"reset_sum", &engine::Bucket::reset_sum}};
// Empty for a value that is not a NaN or an infinity.
std::string_view NonFiniteName(engine::ValueType type, engine::Word word);

// Writes samples and buckets as text; docs/writing.md has the formats. For one thread at a time.
class ExportWriter {
 public:
  static std::unique_ptr<ExportWriter> For(ExportFormat format);

  virtual ~ExportWriter() = default;

  virtual std::string_view media_type() const = 0;
  // What an export starts with, even one that holds no sample.
  virtual std::string_view header() const { return {}; }

  // Appends whole lines to `out`, and nothing if there is no sample. A long series may be written
  // in several calls. The buckets of `samples` are left to AppendBuckets.
  virtual void Append(const engine::Series& series, const engine::TypedSamples& samples,
                      Bytes& out) = 0;
  virtual void AppendBuckets(const engine::Series& series, std::span<const engine::Bucket> buckets,
                             Bytes& out) = 0;
  // Follows the last of those calls for a series.
  virtual void EndSeries(const engine::Series& /*series*/, Bytes& /*out*/) {}
};

}  // namespace varve::server
