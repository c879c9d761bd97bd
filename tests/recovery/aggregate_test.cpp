#include "query/aggregates.h"
#include "tests/recovery/folder.h"

namespace varve::engine::test {
namespace {

const std::string kStepsFolder = kData + "/aggregates";
// The inputs of the first have expired, so they are final.
const Steps kOldSteps = {kToday - 3 * kDay + kMinute, kToday - 3 * kDay + kHour, kMinute};
const Steps kRecentSteps = {kToday - 2 * kHour + kMinute, kToday - kHour, kMinute};

struct Server : Machine {
  explicit Server(const DiskImage& image = {}) : Machine(image) {
    const query::AggregateRule rule{"total", "sum(sum_over_time(m[1m]))", kMinute};
    options.aggregates = Must(query::CompileAggregates({&rule, 1}, {}));
    options.retention.policies = {{{}, kDay}};
  }
};

void WriteHour(Database& database, const std::string& host, const Steps& steps) {
  Write(database, Every(20 * kSecond, "m,host=" + host, steps.start, steps.end,
                        [](Timestamp time) { return static_cast<double>(time / kSecond % 97); }));
}

// Spelled otherwise than the aggregate, so that no stored step stands in for it.
Graph Evaluated(Database& database, const Steps& steps) {
  return Plot(database, "sum(sum_over_time(m[1m]) * 1)", steps);
}

// Requires that the aggregate equals its expression, but for `final_steps`, which it has instead.
void RequireRight(Machine& machine, const std::string& folder, const Graph& final_steps) {
  const auto database = machine.Open(folder);
  for (int state = 0; state < 2; ++state) {
    const Graph expected = Evaluated(*database, kRecentSteps);
    REQUIRE(Difference(Plot(*database, "total", kRecentSteps), expected) == "");
    REQUIRE(Difference(Plot(*database, "sum(sum_over_time(m[1m]))", kRecentSteps), expected) == "");
    REQUIRE(Difference(Plot(*database, "total", kOldSteps), final_steps) == "");
    Must(database->Compact());
  }
}

struct WithSteps : Server {
  WithSteps() {
    WriteHour(*database, "a", kOldSteps);
    final_steps = Evaluated(*database, kOldSteps);
    WriteHour(*database, "a", kRecentSteps);
    Must(database->Compact());
    REQUIRE(final_steps.lines.at("").size() == 60);
    REQUIRE(Evaluated(*database, kOldSteps).lines.empty());
  }

  std::unique_ptr<Database> database = Open();
  Graph final_steps;
};

TEST_CASE_FIXTURE(WithSteps, "a backup has the final steps, and none that its log outdated") {
  WriteHour(*database, "late", kRecentSteps);
  Must(BackUp());
  RequireRight(*this, kBackup, final_steps);

  // That server stored steps in the backup, which the next one's writes outdate.
  WriteHour(*database, "later", kRecentSteps);
  Must(database->Compact());
  const std::set<DiskImage> crashes = disk.CrashesDuring([&] { Must(BackUp()); });
  for (const DiskImage& crash : crashes) {
    Server restored(crash);
    RequireRight(restored, kBackup, final_steps);
  }
}

TEST_CASE_FIXTURE(WithSteps, "an edit is an edit in a backup too") {
  Must(BackUp());
  const query::AggregateRule rule{"total", "sum by (host) (sum_over_time(m[1m]))", kMinute};
  options.aggregates = Must(query::CompileAggregates({&rule, 1}, {}));
  const auto restored = Open(kBackup);
  CHECK(Difference(Plot(*restored, "sum(total)", kRecentSteps),
                   Evaluated(*restored, kRecentSteps)) == "");
  CHECK(Difference(Plot(*restored, "total", kOldSteps), final_steps) == "");
}

TEST_CASE_FIXTURE(WithSteps, "damaged steps are found, and never reach a backup") {
  Must(BackUp());
  const DiskImage image = Files();
  const std::string path = PathsIn(image, kStepsFolder + "/chunks/").at(0);
  Server server(Flipped(image, path, image.at(path).size() - 1));
  const Findings findings = server.Check();
  CHECK(findings.Blames(path));
  CHECK(findings.guessed.at({{"__name__", "total"}}).Contains(kOldSteps.start));
  CHECK(Mentions(server.BackUp().status(), path));
  RequireRight(server, kBackup, final_steps);

  server.Repair({});
  RequireRight(server, kData, final_steps);
}

TEST_CASE_FIXTURE(WithSteps, "after any repair an aggregate is right, or its loss was reported") {
  WriteHour(*database, "late", kRecentSteps);
  SUBCASE("with steps that the log outdates") {}
  SUBCASE("with steps in a log") {
    clock.Pass(kMinute);
    Must(database->CatchUp());
    REQUIRE(!PathsIn(Files(), kStepsFolder + "/log/").empty());
  }
  database.reset();
  const DiskImage image = Files();
  for (const std::string& path : PathsIn(image, kData)) {
    CAPTURE(path);
    Server server(Flipped(image, path, image.at(path).size() / 2));
    Findings findings;
    std::set<DiskImage> outcomes = server.disk.CrashesDuring([&] { findings = server.Repair(); });
    CHECK(findings.Blames(path));
    const bool lose_final = path.starts_with(kStepsFolder + "/chunks/");
    const bool set_aside = path == kData + "/MANIFEST";
    if (lose_final) CHECK(findings.final_steps.at("total").Contains(kOldSteps.start));
    if (set_aside) CHECK(findings.notes.back().starts_with("The steps of all aggregates"));
    const Graph left = lose_final || set_aside ? Graph() : final_steps;
    RequireRight(server, kData, left);

    for (const DiskImage& crash : outcomes) {
      Server again(crash);
      again.Repair();
      const auto opened = again.Open();
      REQUIRE(Difference(Plot(*opened, "total", kRecentSteps), Evaluated(*opened, kRecentSteps)) ==
              "");
      REQUIRE(Difference(Plot(*opened, "total", kOldSteps), left) == "");
    }
  }
}

TEST_CASE_FIXTURE(WithSteps, "a missing folder of steps is damage") {
  DiskImage image = Files();
  std::erase_if(image, [](const auto& file) { return file.first.starts_with(kStepsFolder); });
  Server server(image);
  CHECK(server.Check().Blames(kStepsFolder + "/MANIFEST"));
  CHECK(server.BackUp().status().code() == StatusCode::kCorruption);
  CHECK(server.Repair().final_steps.contains("total"));
  RequireRight(server, kData, {});
}

}  // namespace
}  // namespace varve::engine::test
