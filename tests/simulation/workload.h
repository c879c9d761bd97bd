#pragma once

// Random requests over a few series and the last day or so, so that they often meet.

#include <map>
#include <random>
#include <string>
#include <vector>

#include "tests/retention/rig.h"

namespace varve::engine::test {

class Workload {
 public:
  struct Deletion {
    Labels wanted;
    TimeRange range;
  };

  // By name: `m` goes through two tiers, and `note` only expires. Other series are kept.
  static std::map<std::string, Policy> Policies();

  explicit Workload(std::mt19937_64& random) : random_(random) {}

  // Has new samples, overwrites, late samples and new series.
  std::vector<Point> NextWrite(Timestamp now);
  Deletion NextDeletion(Timestamp now);

 private:
  std::string AnyHost();
  // The end of a minute that is still raw, and perhaps has samples.
  Timestamp RecentMinute(Timestamp now);
  void AddBurst(Timestamp now, std::vector<Point>& points);

  std::mt19937_64& random_;
  Timestamp last_minute_ = 0;
  // The last minute written of `m`, by its host and widest bucket.
  std::map<std::pair<std::string, Timestamp>, Timestamp> written_through_;
};

}  // namespace varve::engine::test
