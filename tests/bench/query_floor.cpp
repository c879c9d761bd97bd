// Times the two parts of a query that no evaluator can do without: decoding the samples that it
// selects, and printing its answer. Both run on all cores.
//
//   query_floor DATA_FOLDER, with lines of "START END STEP QUERY" in seconds on standard input
//
// For each it prints the two times, in milliseconds.

#include <algorithm>
#include <chrono>
#include <cmath>
#include <iostream>
#include <vector>

#include "engine/base/thread_pool.h"
#include "engine/database.h"
#include "query/query.h"
#include "server/json/result_list.h"

namespace varve::bench {
namespace {

// Notes what a query selects. Its answer keeps the selections alive.
class Witness final : public engine::Snapshot {
 public:
  struct Read {
    const engine::Selection* selection;
    TimeRange range;
  };

  explicit Witness(const engine::Snapshot& stored) : stored_(stored) {}

  Result<std::unique_ptr<engine::Selection>> Select(
      std::span<const engine::Selector> selectors,
      const engine::SelectOptions& options) const override {
    VARVE_ASSIGN(auto selection, stored_.Select(selectors, options));
    reads.push_back({selection.get(), options.range});
    return selection;
  }
  Result<std::vector<std::string>> LabelNames(std::span<const engine::Selector> selectors,
                                              const engine::LookupOptions& options) const override {
    return stored_.LabelNames(selectors, options);
  }
  Result<std::vector<std::string>> LabelValues(
      std::string_view name, std::span<const engine::Selector> selectors,
      const engine::LookupOptions& options) const override {
    return stored_.LabelValues(name, selectors, options);
  }

  mutable std::vector<Read> reads;

 private:
  const engine::Snapshot& stored_;
};

// The least time of work(begin, end) over `count` items, on one thread or shared among all.
template <typename Work>
Result<double> LeastMilliseconds(ThreadPool& threads, size_t count, const Work& work) {
  constexpr size_t kTries = 10;
  std::chrono::duration<double, std::milli> least(HUGE_VAL);
  for (size_t attempt = 0; attempt < kTries; ++attempt) {
    const size_t shares = attempt % 2 == 0 ? 1 : threads.width();
    const auto began = std::chrono::steady_clock::now();
    VARVE_TRY(threads.ParallelFor(shares, [&](size_t share, size_t) {
      return work(count * share / shares, count * (share + 1) / shares);
    }));
    least = std::min<decltype(least)>(least, std::chrono::steady_clock::now() - began);
  }
  return least.count();
}

Status PrintFloors(const query::Request& request, const engine::Snapshot& stored,
                   ThreadPool& threads) {
  const Witness witness(stored);
  VARVE_ASSIGN(const query::Answer answer, query::Evaluate(request, witness, threads));
  double decoding_ms = 0;
  for (const auto& [selection, range] : witness.reads) {
    const auto decode = [&](size_t begin, size_t end) -> Status {
      const auto reader = selection->NewReader(SIZE_MAX);
      for (size_t i = begin; i < end; ++i) VARVE_TRY(reader->ReadNumbers(i, range).status());
      return {};
    };
    VARVE_ASSIGN(const double ms, LeastMilliseconds(threads, selection->series().size(), decode));
    decoding_ms += ms;
  }
  const server::json::ResultList list(answer);
  const auto print = [&](size_t begin, size_t end) {
    Bytes text;
    for (size_t i = begin; i < end; ++i, text.clear()) list.Append(i, text);
    return Status();
  };
  VARVE_ASSIGN(const double printing_ms, LeastMilliseconds(threads, list.size(), print));
  std::cout << decoding_ms << ' ' << printing_ms << '\n';
  return {};
}

Status Run(const std::string& folder) {
  VARVE_ASSIGN(const auto database, engine::Database::Open({.directory = folder,
                                                            .memory_bytes = uint64_t{4} << 30,
                                                            .background_work = false}));
  ThreadPool threads;
  const auto nanoseconds = [](double seconds) {
    return std::llround(seconds * 1000) * kNanosPerMilli;
  };
  double start = 0;
  double end = 0;
  double step = 0;
  for (std::string text; std::getline(std::cin >> start >> end >> step, text);) {
    VARVE_TRY(PrintFloors({text, nanoseconds(start), nanoseconds(end), nanoseconds(step)},
                          *database->TakeSnapshot(), threads));
  }
  return {};
}

}  // namespace
}  // namespace varve::bench

int main(int argc, char** argv) {
  const varve::Status status =
      argc == 2 ? varve::bench::Run(argv[1])
                : varve::Status(varve::StatusCode::kInvalid, "usage: query_floor DATA_FOLDER");
  if (!status.ok()) std::cerr << status.message() << '\n';
  return status.ok() ? EXIT_SUCCESS : EXIT_FAILURE;
}
