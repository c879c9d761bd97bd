// Selections and look-ups within a limit of memory, over series that keep changing.

#include <fmt/core.h>

#include "tests/engine/test_database.h"

namespace varve::engine::test {
namespace {

constexpr int kChunks = 4;
constexpr int kPodsPerChunk = 3000;
// Less than one chunk's labels take.
constexpr size_t kLittleBytes = 64 << 10;

// Each chunk has pods of its own, and a sample of a few series that stay.
struct Churned {
  Churned() {
    for (int chunk = 0; chunk < kChunks; ++chunk) {
      std::vector<Point> points = {
          {"node,host=a,zone=x", {{"load", Float(chunk)}, {"value", Integer(chunk)}}, chunk},
          {fmt::format("node,host=since{}", chunk), {{"load", Float(1)}}, chunk},
          {"bare", {{"f", Float(chunk)}}, chunk}};
      Apply(points, steady);
      for (int pod = 0; pod < kPodsPerChunk; ++pod) {
        points.push_back({fmt::format("pod,id={:04}.{}", pod, chunk), {{"up", Float(1)}}, chunk});
      }
      database.Write(points);
      Must(database->Compact());
    }
    REQUIRE(database->GetStatistics().chunks == kChunks);
    snapshot = database->TakeSnapshot();
  }

  // With so little memory, no two of the chunks merge.
  TestDatabase database{{.memory_bytes = 4 << 20}};
  Content steady;
  std::shared_ptr<const Snapshot> snapshot;
  const Selector everything;
};

TEST_CASE_FIXTURE(Churned, "a selection pays for the series that it names, and for no others") {
  const Selector selector = {Match("__name__", MatchType::kNotEqual, "pod_up")};
  const auto selection =
      Must(snapshot->Select({&selector, 1}, {.budget = {.memory_bytes = kLittleBytes}}));
  CHECK(selection->memory_bytes() < kLittleBytes / 8);

  Content found;
  const auto reader = selection->NewReader(SIZE_MAX);
  for (size_t i = 0; i < selection->series().size(); ++i) {
    const Series& series = selection->series()[i];
    CHECK(MetricName(series.metric->measurement, series.metric->field) ==
          series.metric->name.value);
    const TypedSamples samples = Must(reader->ReadTyped(i, {}));
    for (size_t k = 0; k < samples.size(); ++k) {
      found[LabelsOf(series)][samples.times[k]] = {samples.types[k], samples.words[k]};
    }
  }
  CHECK(found == steady);
  CHECK(Mentions(
      snapshot->Select({&everything, 1}, {.budget = {.memory_bytes = kLittleBytes}}).status(),
      "memory limit"));
}

TEST_CASE_FIXTURE(Churned, "more series than fit can be had in shards, or cut short") {
  constexpr size_t kBytes = 1 << 20;
  REQUIRE(!snapshot->Select({&everything, 1}, {.budget = {.memory_bytes = kBytes}}).ok());
  std::map<Labels, int> times_found;
  for (const Shard half : Shard().Halves()) {
    for (const Shard quarter : half.Halves()) {
      const auto selection = Must(snapshot->Select(
          {&everything, 1}, {.shard = quarter, .budget = {.memory_bytes = kBytes}}));
      for (const Series& series : selection->series()) ++times_found[LabelsOf(series)];
    }
  }
  CHECK(times_found.size() == kChunks * kPodsPerChunk + steady.size());
  CHECK(std::ranges::all_of(times_found, [](const auto& entry) { return entry.second == 1; }));

  const auto some = Must(snapshot->Select(
      {&everything, 1}, {.enough_series = 100, .budget = {.memory_bytes = kBytes}}));
  CHECK(some->series().size() >= 100);
}

TEST_CASE_FIXTURE(Churned, "a list of values that does not fit is refused, but its start is not") {
  CHECK(
      Mentions(snapshot->LabelValues("id", {}, {.budget = {.memory_bytes = kLittleBytes}}).status(),
               "memory limit"));
  CHECK(Must(snapshot->LabelValues(
            "id", {}, {.enough_texts = 5, .budget = {.memory_bytes = kLittleBytes}})) ==
        std::vector<std::string>{"0000.0", "0000.1", "0000.2", "0000.3", "0001.0"});
}

}  // namespace
}  // namespace varve::engine::test
