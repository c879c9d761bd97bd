#define DOCTEST_CONFIG_IMPLEMENT
#include "tests/fuzz/fuzz.h"

#include <fmt/core.h>

#include <cstdint>
#include <cstdlib>
#include <fstream>

namespace {

// To standard output, because scripts/fuzz silences the engine's log on standard error.
void Abort(const doctest::AssertData& failed) {
  fmt::print("{}:{}: {} does not hold: {}\n", failed.m_file, failed.m_line, failed.m_expr,
             failed.m_decomp.c_str());
  std::fflush(stdout);
  std::abort();
}

}  // namespace

// Writes the seeds into the folder that VARVE_SEED_CORPUS names, if it is set.
extern "C" int LLVMFuzzerInitialize(int*, char***) {
  static doctest::Context context;
  context.setAsDefaultForAssertsOutOfTestCases();
  context.setAssertHandler(Abort);
  if (const char* corpus = std::getenv("VARVE_SEED_CORPUS")) {
    size_t number = 0;
    for (const std::string& seed : varve::fuzz::Seeds()) {
      std::ofstream(fmt::format("{}/seed-{}", corpus, number++), std::ios::binary) << seed;
    }
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  varve::fuzz::TestOne({reinterpret_cast<const char*>(data), size});
  return 0;
}
