#include "engine/read/source.h"

namespace varve::engine {

Status TooManySamples() {
  return {StatusCode::kLimit,
          "one series has more samples in this range than the memory limit lets a query read at "
          "once"};
}

double ShareCovered(TimeRange held, TimeRange wanted) {
  const auto length = [](Timestamp first, Timestamp last) {
    return std::max(0.0, static_cast<double>(last) - static_cast<double>(first)) + 1;
  };
  return length(std::max(held.first, wanted.first), std::min(held.last, wanted.last)) /
         length(held.first, held.last);
}

}  // namespace varve::engine
