#include "server/cli/check_data.h"

#include "engine/aggregate.h"
#include "engine/base/error.h"
#include "engine/check/check.h"
#include "query/syntax/literals.h"
#include "server/protocol/time_text.h"

namespace varve::server {
namespace {

// As a selector.
std::string Spell(const engine::Series& series) {
  std::string name = query::SpellLabelName(series.metric->name.value);
  std::string matchers = name.starts_with('"') ? std::exchange(name, {}) : "";
  for (const engine::Label& tag : engine::VisibleTags(series.tags)) {
    matchers += fmt::format("{}{}={}", matchers.empty() ? "" : ",", query::SpellLabelName(tag.name),
                            query::Quote(tag.value));
  }
  return matchers.empty() ? name : fmt::format("{}{{{}}}", name, matchers);
}

std::string Spell(TimeRange times) {
  if (times == TimeRange()) return "at unknown times";
  return fmt::format("from {} to {}", FormatTime(times.first), FormatTime(times.last));
}

class Printer final : public engine::Reporter {
 public:
  // `losses_are` is what to call the samples that cannot be read.
  explicit Printer(std::string_view losses_are) : losses_are_(losses_are) {}

  void Fault(std::string_view message) override { fmt::print("{}\n", message); }
  void Loss(const engine::Series& series, TimeRange times, Certainty certainty) override {
    fmt::print("  {}{}: {} {}\n", certainty == Certainty::kSure ? "" : "probably ", losses_are_,
               Spell(series), Spell(times));
  }
  void UnnamedLoss(TimeRange times) override {
    fmt::print("  {}: series whose names are damaged or gone, {}\n", losses_are_, Spell(times));
  }
  void FinalStepsAtRisk(std::string_view aggregate, TimeRange steps) override {
    fmt::print("The aggregate {} has final steps {}. Any of them that is missing stays so.\n",
               query::Quote(aggregate), Spell(steps));
  }
  void Note(std::string_view message) override { fmt::print("{}\n", message); }

 private:
  std::string_view losses_are_;
};

std::string Files(size_t count) { return fmt::format("{} file{}", count, count == 1 ? "" : "s"); }

}  // namespace

Status CheckData(const std::string& directory) {
  Printer printer("unreadable");
  VARVE_ASSIGN(const engine::CheckTally tally,
               engine::CheckFolder(engine::LocalFileSystem(), directory, printer));
  if (tally.damaged_files > 0) {
    return Error(StatusCode::kCorruption, "found damage in {}", Files(tally.damaged_files));
  }
  fmt::print("{} is sound: {} samples in {}.\n", directory, tally.samples, Files(tally.files));
  return {};
}

Status RepairData(const std::string& directory) {
  Printer printer("missing");
  VARVE_ASSIGN(const engine::RepairTally tally,
               engine::RepairFolder(engine::LocalFileSystem(), directory, printer));
  if (tally.mended_files + tally.damaged_files == 0) {
    fmt::print("{} is sound, and needs no repair.\n", directory);
    return {};
  }
  if (tally.mended_files > 0) fmt::print("Mended {} exactly.\n", Files(tally.mended_files));
  if (tally.damaged_files > 0) {
    fmt::print("Kept what could be read of {}.\n", Files(tally.damaged_files));
  }
  fmt::print("{} is repaired. Each file that was replaced lies in damaged/, beside its manifest.\n",
             directory);
  return {};
}

}  // namespace varve::server
