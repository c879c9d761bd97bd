#pragma once

// A database in a scratch folder, driven in plain terms.

#include <doctest/doctest.h>

#include <map>
#include <string>
#include <variant>
#include <vector>

#include "engine/database.h"

namespace varve::engine::test {

// Removed when dropped.
class ScratchFolder {
 public:
  ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ~ScratchFolder();

  const std::string& path() const { return path_; }

 private:
  std::string path_;
};

std::string ReadFile(const std::string& path);
void WriteFile(const std::string& path, std::string_view bytes);
// The paths of the files under `folder` that have this extension, sorted.
std::vector<std::string> FilesIn(const std::string& folder, std::string_view extension);

struct Value {
  ValueType type;
  Word word = 0;
  std::string text;

  bool operator==(const Value&) const = default;
};
Value Float(double number);
Value Integer(int64_t number);
Value Text(std::string text);

using Labels = std::map<std::string, std::string>;

struct Point {
  std::string key;  // "measurement,tag=value,..."
  std::vector<std::pair<std::string, Value>> fields;
  Timestamp time;
};

using Samples = std::map<Timestamp, Value>;
using Content = std::map<Labels, Samples>;

// Applies `points` to a model of the database.
void Apply(const std::vector<Point>& points, Content& content);

Matcher Match(std::string name, MatchType type, std::string value);
Labels LabelsOf(const Series& series);
Samples SamplesOf(const TypedSamples& typed);

Result<WriteOutcome> TryWrite(Database& database, const std::vector<Point>& points,
                              OnRefusal on_refusal = OnRefusal::kStoreTheRest);
// Each bucket has its series' key.
Result<WriteOutcome> TryWriteBuckets(Database& database,
                                     const std::vector<std::pair<std::string, Bucket>>& buckets);
// Leaves out series with no sample in `range`. Checks that ReadNumbers agrees with ReadTyped.
Result<Content> TryRead(const Snapshot& snapshot, const std::vector<Selector>& selectors = {{}},
                        TimeRange range = {});

template <typename T>
T Must(Result<T> result) {
  REQUIRE_MESSAGE(result.ok(), std::string(result.status().message()));
  return *std::move(result);
}
inline void Must(const Status& status) {
  REQUIRE_MESSAGE(status.ok(), std::string(status.message()));
}
inline bool Mentions(const Status& status, std::string_view text) {
  return status.message().contains(text);
}

class TestDatabase {
 public:
  explicit TestDatabase(Options base = {});

  Database* operator->() { return database_.get(); }
  Database& operator*() { return *database_; }
  const std::string& path() const { return folder_.path(); }
  // For the next start.
  Options& options() { return options_; }

  void Close() { database_.reset(); }
  Status TryReopen();
  void Reopen() { Must(TryReopen()); }

  // Requires that all is stored.
  void Write(const std::vector<Point>& points);
  Content Read() { return Must(TryRead(*database_->TakeSnapshot())); }

 private:
  ScratchFolder folder_;
  Options options_;
  std::unique_ptr<Database> database_;
};

}  // namespace varve::engine::test
