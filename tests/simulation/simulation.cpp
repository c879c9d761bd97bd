#include "tests/simulation/simulation.h"

#include <fmt/ranges.h>

#include "engine/base/error.h"
#include "tests/simulation/model.h"
#include "tests/simulation/step_model.h"
#include "tests/simulation/workload.h"

namespace varve::engine::test {
namespace {

using Fault = MemoryDisk::Fault;

constexpr int kSteps = 80;
// Each failed call doubles them, until a restart or an acknowledgement settles it.
constexpr size_t kMaxPossibilities = 8;

class Simulation {
 public:
  Simulation(uint64_t seed, const MemoryDisk::SyncFilter& ignored_syncs);

  Life Run();

 private:
  struct Action {
    Status (Simulation::*run)();
    int changes;  // About as many as it makes to the disk at most.
  };

  Status Live();
  Status Step();
  Status Finish();

  Status Write();
  Status Delete();
  Status Compact();
  Status PassTime();

  // Has the disk fail within about so many changes.
  void Break(int changes, Fault fault);
  void Mend();
  void FillOrFreeDisk();
  void Crash();
  // Tries until the faults that it meets let it succeed.
  Status Start();
  Status Check(Status (Model::*check)(const Sighting&, Timestamp));
  // Fails unless the disk is to blame for `outcome`, and has not been taken for damaged.
  Status Excuse(const Status& outcome, bool needs_space);

  bool OneIn(int64_t count) { return Between(random_, 1, count) == 1; }
  void Note(const std::string& event, std::string_view detail = "");

  std::mt19937_64 random_;
  SimulatedClock clock_;
  MemoryDisk disk_;
  Options options_{.directory = "data", .background_work = false};
  Workload workload_{random_};
  Model model_{Workload::Policies()};
  StepModel step_model_;
  std::unique_ptr<Database> database_;
  Life life_;

  bool failing_ = false;
  Fault fault_ = Fault::kError;  // The last that was set.
  bool full_ = false;
  bool reserve_whole_ = false;  // No fault has come since the last acknowledged write.
};

Simulation::Simulation(uint64_t seed, const MemoryDisk::SyncFilter& ignored_syncs)
    : random_(seed), disk_({}, seed) {
  disk_.IgnoreSyncs(ignored_syncs);
  options_.file_system = &disk_;
  options_.clock = &clock_;
  for (const auto& [name, policy] : Workload::Policies()) {
    options_.retention.policies.push_back(policy);
  }
  if (OneIn(2)) options_.head_bytes = Between(random_, 1, 64 << 10);
  if (OneIn(4)) {
    options_.memory_bytes = Between(random_, 256 << 10, 4 << 20);
  } else if (!OneIn(3)) {
    options_.aggregates = StepModel::Aggregates();
  }
}

Life Simulation::Run() {
  life_.failure = Live().message();
  life_.disk_history = disk_.history();
  return life_;
}

Status Simulation::Live() {
  VARVE_TRY(Start());
  for (int step = 0; step < kSteps; ++step) VARVE_TRY(Step());
  return Finish();
}

Status Simulation::Step() {
  static constexpr std::array<Action, 4> kActions = {{{&Simulation::Write, 10},
                                                      {&Simulation::Delete, 20},
                                                      {&Simulation::Compact, 120},
                                                      {&Simulation::PassTime, 80}}};
  const Action& action = kActions[std::discrete_distribution({11, 3, 2, 4})(random_)];
  if (failing_ && OneIn(2)) Mend();
  if (OneIn(full_ ? 6 : 25)) FillOrFreeDisk();

  const bool crash = OneIn(4) || model_.possibilities() >= kMaxPossibilities;
  if (!failing_ && crash && !OneIn(4)) {
    Break(action.changes, OneIn(3) ? Fault::kError : Fault::kCrash);
  } else if (!failing_ && OneIn(6)) {
    Break(action.changes, OneIn(2) ? Fault::kError : Fault::kNoSpace);
  }
  const bool reads_fail = !failing_ && OneIn(30);
  if (reads_fail) {
    Note("failing reads");
    disk_.FailReads();
    failing_ = true;
  }
  VARVE_TRY((this->*action.run)());
  if (reads_fail) Mend();

  if (crash) {
    Crash();
  } else if (OneIn(40)) {
    Note("clean stops");
    database_.reset();
  }
  return database_ ? Check(&Model::Check) : Start();
}

// Once the disk is well, all works again with no restart, and no file is left over.
Status Simulation::Finish() {
  Mend();
  if (full_) FillOrFreeDisk();
  VARVE_TRY(Write());
  VARVE_TRY(Check(&Model::Check));
  VARVE_TRY(Compact());
  Crash();
  VARVE_ASSIGN(database_, Database::Open(options_));
  VARVE_TRY(Check(&Model::CheckAfterRestart));
  VARVE_ASSIGN(const auto files, disk_.List(options_.directory + "/chunks"));
  if (files.size() == database_->GetStatistics().chunks) return {};
  return Error(StatusCode::kIo, "some of the files {} are of no chunk", files);
}

Status Simulation::Write() {
  const std::vector<Point> points = workload_.NextWrite(clock_.Now());
  Status written = TryWrite(*database_, points).status();
  Note(written.ok() ? "writes" : "failed writes", written.message());
  model_.Write(points, written.ok());
  if (!written.ok()) step_model_.NoteChange({clock_.Now() - 2 * kHour, clock_.Now()}, false);
  if (!written.ok() && written.code() != StatusCode::kUnavailable) return written;
  reserve_whole_ |= written.ok() && !failing_;
  return Excuse(written, true);
}

Status Simulation::Delete() {
  const auto [wanted, range] = workload_.NextDeletion(clock_.Now());
  Selector selector;
  for (const auto& [name, value] : wanted) {
    selector.push_back(Match(name, MatchType::kEqual, value));
  }
  const auto cut = database_->Delete({&selector, 1}, range);
  if (cut.ok() && cut->has_value()) return {};
  Note(cut.ok() ? "deletes" : "failed deletes",
       fmt::format("{} from {} to {} s {}", wanted, range.first / kSecond, range.last / kSecond,
                   cut.status().message()));
  model_.Delete(wanted, range, cut.ok());
  step_model_.NoteChange(range.Within({kMinTimestamp, clock_.Now()}), cut.ok());
  if (cut.ok() && full_) Note("deletes on a full disk");
  return Excuse(cut.status(), !reserve_whole_);
}

Status Simulation::Compact() {
  const Status compacted = database_->Compact();
  Note(compacted.ok() ? "compactions" : "failed compactions", compacted.message());
  if (!compacted.ok() || failing_) return Excuse(compacted, true);
  VARVE_TRY(Check(&Model::Check));
  return model_.CheckNothingOverdue(clock_.Now());
}

Status Simulation::PassTime() {
  clock_.Pass(Between(random_, 1, OneIn(4) ? 300 : 90) * kMinute);
  const Status worked = database_->CatchUp();
  Note(worked.ok() ? "background shifts" : "failed background shifts",
       fmt::format("at {} s {}", clock_.Now() / kSecond, worked.message()));
  return Excuse(worked, true);
}

void Simulation::Break(int changes, Fault fault) {
  const auto after = static_cast<int>(Between(random_, 0, Between(random_, 1, changes)));
  const bool lasting = fault == Fault::kCrash || OneIn(2);
  const int failures = lasting ? INT32_MAX : static_cast<int>(Between(random_, 1, 3));
  disk_.BreakAfter(after, fault, failures);
  fault_ = fault;
  life_.story += fmt::format("fault {} is to fail {} changes after {}\n", static_cast<int>(fault),
                             failures, after);
  failing_ = true;
  reserve_whole_ = false;
}

void Simulation::Mend() {
  disk_.Mend();
  failing_ = false;
}

void Simulation::FillOrFreeDisk() {
  full_ = !full_;
  const uint64_t left = OneIn(2) ? 0 : Between(random_, 0, 20'000);
  disk_.SetCapacity(full_ ? disk_.used_bytes() + left : UINT64_MAX);
  Note(full_ ? "disks filled" : "disks freed");
}

void Simulation::Crash() {
  ++life_.counts[kCrashes];
  if (disk_.broken() && fault_ == Fault::kCrash) {
    Note(database_ ? "crashes within a call" : "crashes within recovery");
  }
  if (database_) {
    const Statistics statistics = database_->GetStatistics();
    for (size_t job = 0; job < kJobNames.size(); ++job) {
      life_.counts[fmt::format("{} steps", kJobNames[job])] += statistics.jobs[job].runs;
    }
  }
  disk_.BreakAfter(0, Fault::kCrash);
  database_.reset();
  Mend();
  reserve_whole_ = false;
  // A kill leaves the kernel's cache, and what is unsynced there may be lost to a later cut.
  const bool power_cut = !OneIn(3);
  Note(power_cut ? "power cuts" : "kills");
  if (power_cut) disk_.CutPower();
}

Status Simulation::Start() {
  while (true) {
    Mend();
    if (OneIn(3)) Break(10, OneIn(3) ? Fault::kError : Fault::kCrash);
    Result<std::unique_ptr<Database>> opened = Database::Open(options_);
    Note(opened.ok() ? "starts" : "failed starts", opened.status().message());
    VARVE_TRY(Excuse(opened.status(), false));
    if (opened.ok()) {
      Mend();
      database_ = *std::move(opened);
      return Check(&Model::CheckAfterRestart);
    }
    Crash();
  }
}

Status Simulation::Check(Status (Model::*check)(const Sighting&, Timestamp)) {
  VARVE_ASSIGN(const Sighting sighting, Look(*database_));
  VARVE_TRY((model_.*check)(sighting, clock_.Now()));
  if (options_.aggregates.empty()) return {};
  return step_model_.Check(*database_->TakeSnapshot(), clock_.Now());
}

Status Simulation::Excuse(const Status& outcome, bool needs_space) {
  const bool to_blame = failing_ || (full_ && needs_space && IsDiskFull(outcome));
  return to_blame && outcome.code() != StatusCode::kCorruption ? Status() : outcome;
}

void Simulation::Note(const std::string& event, std::string_view detail) {
  life_.story += fmt::format("{} #{} {}\n", event, ++life_.counts[event], detail);
}

}  // namespace

Life Simulate(uint64_t seed, const MemoryDisk::SyncFilter& ignored_syncs) {
  return Simulation(seed, ignored_syncs).Run();
}

}  // namespace varve::engine::test
