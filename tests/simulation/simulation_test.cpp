#include "tests/simulation/simulation.h"

#include <fmt/core.h>

#include <cstdlib>

#include "tests/engine/test_database.h"

namespace varve::engine::test {
namespace {

uint64_t Setting(const char* variable, uint64_t otherwise) {
  const char* text = std::getenv(variable);
  return text == nullptr ? otherwise : std::stoull(text);
}

// scripts/simulate sets the variables.
TEST_CASE("simulated lives keep every promise") {
  const uint64_t crashes = Setting("VARVE_CRASHES", 200);
  std::map<std::string, uint64_t> counts;
  for (uint64_t seed = Setting("VARVE_FIRST_SEED", 1); counts[kCrashes] < crashes; ++seed) {
    CAPTURE(seed);
    const Life life = Simulate(seed);
    const std::string report = fmt::format("{}\n{}\nReplay it with: scripts/simulate 1 {}",
                                           life.story, life.failure, seed);
    REQUIRE_MESSAGE(life.failure.empty(), report);
    ++counts["seeds"];
    for (const auto& [event, count] : life.counts) counts[event] += count;
  }
  for (const auto& [event, count] : counts) fmt::print("{:9} {}\n", count, event);
}

TEST_CASE("a seed replays a life exactly") {
  for (const uint64_t seed : {1, 2}) {
    const Life first = Simulate(seed);
    const Life second = Simulate(seed);
    CHECK(first.story == second.story);
    CHECK(first.disk_history == second.disk_history);
  }
  CHECK(Simulate(1).disk_history != Simulate(2).disk_history);
}

TEST_CASE("the simulation fails without any one kind of sync") {
  using enum MemoryDisk::SyncKind;
  struct Sync {
    std::string name;
    MemoryDisk::SyncKind kind;
    std::string_view path_end;
  };
  for (const Sync& sync : std::vector<Sync>{
           {"a segment's header", kFirstOfFile, ".log"},
           {"a segment's records", kLaterOfFile, ".log"},
           {"a segment's repair", kOfEdit, ".log"},
           {"a segment's name", kOfDirectory, "/log"},
           {"a chunk", kFirstOfFile, ".chunk"},
           {"a chunk's name", kOfDirectory, "/chunks"},
           {"the manifest", kFirstOfFile, "/MANIFEST.new"},
           {"the manifest's name", kOfDirectory, "data"},
       }) {
    const auto ignored = [&](MemoryDisk::SyncKind kind, std::string_view path) {
      return kind == sync.kind && path.ends_with(sync.path_end);
    };
    std::string failure;
    uint64_t seed = 0;
    while (failure.empty() && seed < 300) failure = Simulate(++seed, ignored).failure;
    CHECK_MESSAGE(!failure.empty(), sync.name);
    fmt::print("Without the sync of {}, seed {} finds: {}\n", sync.name, seed, failure);
  }
}

}  // namespace
}  // namespace varve::engine::test
