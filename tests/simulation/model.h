#pragma once

// What a database may hold after some calls, of which some failed. It knows the documented rules,
// and nothing of logs, chunks or tombstones.

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "tests/engine/test_database.h"

namespace varve::engine::test {

// What a database was seen to hold of one series.
struct Seen {
  Samples samples;
  std::vector<Bucket> buckets;
};
using Sighting = std::map<Labels, Seen>;

// Leaves out the series of aggregates.
Result<Sighting> Look(Database& database);

// A selector of equalities only.
bool Names(const Labels& wanted, const Labels& series);

class Model {
 public:
  // Each policy is for the series of one name.
  explicit Model(std::map<std::string, Policy> policies) : policies_(std::move(policies)) {}

  // A call that was not acknowledged has no effect now. A restart may find all of its effect,
  // unless a later delete was acknowledged, or it is a write and a later write was.
  // Requires: where buckets may be, a series' points follow all that it had in the widest.
  void Write(const std::vector<Point>& points, bool acknowledged);
  void Delete(const Labels& wanted, TimeRange range, bool acknowledged);

  // Each fails with the first difference. What has expired must then stay away.
  Status Check(const Sighting& sighting, Timestamp now);
  Status CheckAfterRestart(const Sighting& sighting, Timestamp now);
  // Fails if something stayed over a tenth longer than its policy says.
  Status CheckNothingOverdue(Timestamp now) const;

  // How many contents a restart may find.
  size_t possibilities() const { return worlds_.size(); }

 private:
  struct World {
    Content content;
    bool has_failed_write = false;
    bool has_failed_delete = false;
  };
  using Change = std::function<void(Content&)>;

  void Apply(const Change& change, bool acknowledged, bool World::* has_failed);
  const Policy& PolicyOf(const Labels& series) const;
  // Returns the samples that have expired.
  Result<Content> Compare(const Content& content, const Sighting& sighting, Timestamp now) const;

  const std::map<std::string, Policy> policies_;
  std::vector<World> worlds_{1};  // The first is the present.
};

}  // namespace varve::engine::test
