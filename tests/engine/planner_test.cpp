#include "engine/merge/planner.h"

#include <doctest/doctest.h>

#include <vector>

namespace varve::engine {
namespace {

constexpr uint64_t kMiB = 1 << 20;
const MergeLimits kLimits = MergeLimits::For(uint64_t{4} << 30);

ChunkRecord Sized(uint64_t bytes, bool draft = false) {
  ChunkRecord record{.file_bytes = bytes};
  record.summary.draft = draft;
  return record;
}

using Choice = std::pair<size_t, size_t>;  // The first chunk, and how many.

Choice Plan(const std::vector<ChunkRecord>& chunks, Urge urge, size_t damaged = SIZE_MAX) {
  std::vector<MergeCandidate> candidates(chunks.size());
  for (size_t i = 0; i < chunks.size(); ++i) candidates[i] = {&chunks[i], i == damaged};
  const auto chosen = PlanMerge(candidates, urge, kLimits);
  return chosen.empty() ? Choice() : Choice(chosen.data() - candidates.data(), chosen.size());
}

TEST_CASE("a large chunk is not rewritten for the sake of small ones, until asked") {
  const std::vector chunks = {Sized(50 * kMiB), Sized(kMiB), Sized(kMiB), Sized(kMiB), Sized(kMiB)};
  CHECK(Plan(chunks, Urge::kBusy) == Choice());
  CHECK(Plan(chunks, Urge::kQuiet) == Choice(1, 4));
  CHECK(Plan(chunks, Urge::kFull) == Choice(0, 5));
}

TEST_CASE("nothing merges across a damaged or finished chunk") {
  CHECK(Plan({Sized(kMiB), Sized(kMiB), Sized(kMiB), Sized(kMiB)}, Urge::kFull, 1) == Choice(2, 2));
  CHECK(Plan({Sized(kMiB), Sized(256 * kMiB), Sized(kMiB)}, Urge::kFull) == Choice());
}

TEST_CASE("drafts are repacked when there is time") {
  const std::vector chunks = {Sized(200 * kMiB), Sized(kMiB, true), Sized(kMiB, true)};
  CHECK(Plan(chunks, Urge::kBusy) == Choice());
  CHECK(Plan(chunks, Urge::kQuiet) == Choice(1, 2));
}

TEST_CASE("a merge makes a draft only of drafts, and only a small one") {
  CHECK(MakeAnotherDraft(std::vector(16, Sized(kMiB, true)), kLimits));
  CHECK(!MakeAnotherDraft(std::vector(16, Sized(8 * kMiB, true)), kLimits));
  CHECK(!MakeAnotherDraft(std::array{Sized(kMiB), Sized(kMiB, true)}, kLimits));
}

TEST_CASE("a long history stays in few files and is rewritten few times") {
  for (const Urge urge : {Urge::kBusy, Urge::kQuiet}) {
    constexpr uint64_t kSeals = 2000;
    std::vector<ChunkRecord> chunks;
    uint64_t rewritten = 0;
    for (uint64_t seal = 0; seal < kSeals; ++seal) {
      chunks.push_back(Sized(kMiB, true));
      for (Choice choice = Plan(chunks, urge); choice.second > 0; choice = Plan(chunks, urge)) {
        const auto first = chunks.begin() + choice.first;
        uint64_t bytes = 0;
        for (const ChunkRecord& input : std::span(first, choice.second)) bytes += input.file_bytes;
        REQUIRE(bytes <= kLimits.file_bytes);
        *first = Sized(bytes);
        chunks.erase(first + 1, first + choice.second);
        rewritten += bytes;
      }
    }
    CHECK(chunks.size() < 45);
    CHECK(rewritten < (urge == Urge::kBusy ? 3 : 8) * kSeals * kMiB);
  }
}

}  // namespace
}  // namespace varve::engine
