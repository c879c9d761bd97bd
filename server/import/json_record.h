#pragma once

// One line of JSON Lines, as docs/writing.md describes it. Failures are kInvalid.

#include <nlohmann/json.hpp>
#include <string_view>

#include "engine/model/histogram.h"
#include "engine/write_batch.h"

namespace varve::server {

class JsonRecord {
 public:
  static Result<JsonRecord> Parse(std::string_view line);

  // Whether it has the members of a sample, and none of those that name a series.
  bool HasOnlySample() const;

  // What these give is borrowed from the record. The field is as in a WriteBatch.
  Status ReadSeries(engine::RowLabels& row, std::string_view& field) const;

  bool is_bucket() const;
  Result<engine::Bucket> ReadBucket(engine::HistogramStore& histograms) const;

  // The `every` of the aggregate that the sample is a final step of, or 0.
  Result<int64_t> ReadStepLength() const;

  struct Sample {
    Timestamp time;
    engine::ValueType type;
    engine::Word word;
  };
  Result<Sample> ReadSample(Bytes& text_pool) const;

 private:
  explicit JsonRecord(nlohmann::json object) : object_(std::move(object)) {}

  nlohmann::json object_;
};

}  // namespace varve::server
