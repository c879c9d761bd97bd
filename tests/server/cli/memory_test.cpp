#include "server/cli/memory.h"

#include <doctest/doctest.h>

#include <fstream>

#include "tests/server/scratch_folder.h"

namespace varve::server::test {
namespace {

TEST_CASE("sizes are read in the usual spellings") {
  for (const char* text : {"512MiB", "512M", "512m", "512Mi", "512 mib", "0.5GiB", "536870912"}) {
    CHECK_MESSAGE(*ParseSize(text) == 512 << 20, text);
  }
  CHECK(*ParseSize("2GB") == 2'000'000'000);
  for (const char* text : {"", "GiB", "0", "-1G", "1X", "1GiBs", "nan", "inf", "99999999TiB"}) {
    CHECK_MESSAGE(!ParseSize(text).ok(), text);
  }
}

TEST_CASE("the lowest limit among a control group and those above it applies") {
  const ScratchFolder root;
  const auto write = [&](const char* name, const char* content) {
    std::filesystem::create_directories((root.path() / name).parent_path());
    std::ofstream(root.path() / name) << content;
  };
  const uint64_t machine = AvailableMemoryBytes(root.path());
  CHECK(machine > 5000);

  SUBCASE("version 2") {
    write("proc/self/cgroup", "0::/slice/service\n");
    write("sys/fs/cgroup/slice/service/memory.max", "max\n");
    CHECK(AvailableMemoryBytes(root.path()) == machine);
    write("sys/fs/cgroup/slice/memory.max", "5000\n");
  }
  SUBCASE("version 1, in a container") {
    write("proc/self/cgroup", "5:cpu:/\n4:memory:/docker/0123\n");
    write("sys/fs/cgroup/memory/memory.limit_in_bytes", "5000\n");
  }
  CHECK(AvailableMemoryBytes(root.path()) == 5000);
}

}  // namespace
}  // namespace varve::server::test
