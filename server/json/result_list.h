#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "compression/buffer.h"
#include "query/answer.h"
#include "server/json/list.h"

namespace varve::server::json {

// The array under "result" in Prometheus's answer to a query: the series of a vector or a matrix,
// or the time and the value of a scalar or a string. `answer` must outlive it.
class ResultList final : public List {
 public:
  explicit ResultList(const query::Answer& answer);

  size_t size() const override { return answer_.series.size(); }
  size_t EstimateBytes(size_t index) const override;
  void Append(size_t index, Bytes& out) const override;

 private:
  // What precedes a point's value: ,[1700000000.250," Its fixed size makes it quick to copy.
  struct Opening {
    static Opening At(Timestamp time);

    std::array<char, 31> text;
    uint8_t size;
  };

  // Each point comes with a comma before it.
  void AppendPoints(const query::Answer::Series& series, Bytes& out) const;
  void AppendWithHistograms(const query::Answer::Series& series, Bytes& out) const;
  void AppendLoneValue(Bytes& out) const;

  const query::Answer& answer_;
  // One for each of the times that the series share, if they do.
  const Timestamp* shared_times_ = nullptr;
  Buffer<Opening> openings_;
};

}  // namespace varve::server::json
