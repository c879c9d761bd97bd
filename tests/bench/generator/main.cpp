// Writes the request bodies of one benchmark workload to standard output.

#include <cstdlib>
#include <iostream>
#include <map>
#include <string>
#include <string_view>

#include "tests/bench/generator/workloads.h"

int main(int argc, char** argv) {
  using namespace varve::bench;
  const std::map<std::string_view, decltype(&WriteCpu)> kinds = {{"cpu", WriteCpu},
                                                                 {"sensors", WriteSensors},
                                                                 {"fleet", WriteFleet},
                                                                 {"history", WriteHistory}};
  if (argc != 6) {
    std::cerr << "usage: generate_workload cpu|sensors|fleet|history|PATTERN"
                 " SOURCES STEPS START_MS INTERVAL_MS\n";
    return EXIT_FAILURE;
  }
  const Shape shape{.sources = std::stoi(argv[2]),
                    .steps = std::stoi(argv[3]),
                    .start_ms = std::stoll(argv[4]),
                    .interval_ms = std::stoll(argv[5])};
  if (const auto kind = kinds.find(argv[1]); kind != kinds.end()) {
    kind->second(shape, std::cout);
  } else if (!WritePattern(argv[1], shape, std::cout)) {
    std::cerr << "no workload or pattern is named " << argv[1] << '\n';
    return EXIT_FAILURE;
  }
  return std::cout.flush() ? EXIT_SUCCESS : EXIT_FAILURE;
}
